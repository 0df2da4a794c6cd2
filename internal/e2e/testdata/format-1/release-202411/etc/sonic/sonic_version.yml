build_version: '202411.0-lab'
release: '202411'
asic_type: vs
