# Prometheus alert rules for switches that run ucentral-agent.
# They read raw counters where they can, so they can be tuned without touching a switch.
groups:
  - name: roce-fabric
    rules:
      - alert: PFCStorm
        expr: sonic_queue_pfc_stormed == 1 or increase(sonic_queue_pfc_storms_detected_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "PFC storm on {{ $labels.instance }} {{ $labels.device }} queue {{ $labels.queue }}"
      - alert: LosslessDrops
        expr: >-
          increase(sonic_priority_group_dropped_packets_total[5m]) > 0
          and on (instance, device, priority) sonic_pfc_lossless_info
          or
          label_replace(increase(sonic_queue_dropped_packets_total[5m]) > 0, "priority", "$1", "queue", "(.*)")
          and on (instance, device, priority) sonic_pfc_lossless_info
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }} drops lossless priority {{ $labels.priority }}"
      - alert: PortMostlyPaused
        # Broadcom's pause time is an upper bound. One frame holds back at most 4,194,240 bytes, so few frames overrule it.
        expr: >-
          rate(sonic_pfc_paused_seconds_total[2m]) > 0.5
          unless
          rate(sonic_pfc_receive_frames_total[2m]) * 4194240
          / on (instance, device) group_left () sonic_interface_speed_bytes_per_second < 0.5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }} priority {{ $labels.priority }} is paused most of the time"
      - alert: LinkFlapping
        expr: increase(sonic_interface_transitions_total[10m]) >= 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }} is flapping"
      - alert: HighBitErrorRatio
        expr: sonic_interface_pre_fec_bit_error_ratio >= 1e-5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }} has a high pre-FEC bit error ratio"
      - alert: OpticLowLight
        # Below -30 dBm a lane is unused or its far end is off.
        expr: >-
          (sonic_optic_receive_power_dbm > -30)
          < on (instance, device) group_left () sonic_optic_receive_power_limit_dbm{level="low_warning"}
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }} lane {{ $labels.lane }} receives too little light"
      - alert: BGPSessionDown
        expr: sonic_bgp_session_up == 0 and max_over_time(sonic_bgp_session_up[1d]) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} lost its BGP session with {{ $labels.neighbor }}"
      - alert: HardwareFault
        expr: ucentral_alarm{code=~"fan-failed|psu-failed|overheating"}
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.resource }}: {{ $labels.code }}"
      - alert: SwitchUnhealthy
        expr: ucentral_health_score <= 70
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Run ucentral-agent diagnose on {{ $labels.instance }}"
      - alert: TelemetryBlind
        expr: ucentral_redis_up == 0 or on (instance) ucentral_counters_stale{group="port"} == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The counters of {{ $labels.instance }} are not current"
      - alert: SectionFailed
        expr: ucentral_section_state{state="failed"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.section }} section is not in force on {{ $labels.instance }}"
      - alert: ControllerLost
        expr: ucentral_controller_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its controller"
