build_version: '202511.0-lab'
release: '202511'
asic_type: vs
