# Run with: promtool test rules alerts_test.yml
# Each case also holds a series that must stay quiet.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'sonic_queue_pfc_stormed{instance="leaf-1",device="Ethernet0",queue="3"}', values: '0x10'}
      - {series: 'sonic_queue_pfc_storms_detected_total{instance="leaf-1",device="Ethernet0",queue="3"}', values: '2x7 3x3'}
      - {series: 'sonic_queue_pfc_storms_detected_total{instance="leaf-1",device="Ethernet0",queue="4"}', values: '7x10'}
    alert_rule_test:
      - eval_time: 10m
        alertname: PFCStorm
        exp_alerts:
          - exp_labels: {severity: critical, instance: leaf-1, device: Ethernet0, queue: "3"}
            exp_annotations: {summary: "PFC storm on leaf-1 Ethernet0 queue 3"}
  - interval: 1m
    input_series:
      - {series: 'sonic_pfc_lossless_info{instance="leaf-1",device="Ethernet0",priority="3"}', values: '1x10'}
      - {series: 'sonic_pfc_lossless_info{instance="leaf-1",device="Ethernet0",priority="4"}', values: '1x10'}
      - {series: 'sonic_priority_group_dropped_packets_total{instance="leaf-1",device="Ethernet0",priority="3"}', values: '0+5x10'}
      - {series: 'sonic_priority_group_dropped_packets_total{instance="leaf-1",device="Ethernet0",priority="0"}', values: '0+5x10'}
      - {series: 'sonic_queue_dropped_packets_total{instance="leaf-1",device="Ethernet0",queue="4"}', values: '0+5x10'}
      - {series: 'sonic_queue_dropped_packets_total{instance="leaf-1",device="Ethernet0",queue="0"}', values: '0+5x10'}
    alert_rule_test:
      - eval_time: 10m
        alertname: LosslessDrops
        exp_alerts:
          - exp_labels: {severity: critical, instance: leaf-1, device: Ethernet0, priority: "3"}
            exp_annotations: {summary: "leaf-1 Ethernet0 drops lossless priority 3"}
          - exp_labels: {severity: critical, instance: leaf-1, device: Ethernet0, priority: "4", queue: "4"}
            exp_annotations: {summary: "leaf-1 Ethernet0 drops lossless priority 4"}
  - interval: 1m
    input_series:
      - {series: 'sonic_pfc_paused_seconds_total{instance="leaf-1",device="Ethernet0",priority="3"}', values: '0+50x10'}
      - {series: 'sonic_pfc_paused_seconds_total{instance="leaf-1",device="Ethernet0",priority="4"}', values: '0+5x10'}
      - {series: 'sonic_pfc_paused_seconds_total{instance="leaf-1",device="Ethernet96",priority="3"}', values: '0+60x10'}
      - {series: 'sonic_pfc_receive_frames_total{instance="leaf-1",device="Ethernet96",priority="3"}', values: '0+7200x10'}
      - {series: 'sonic_interface_speed_bytes_per_second{instance="leaf-1",device="Ethernet96"}', values: '50000000000x10'}
    alert_rule_test:
      - eval_time: 10m
        alertname: PortMostlyPaused
        exp_alerts:
          - exp_labels: {severity: warning, instance: leaf-1, device: Ethernet0, priority: "3"}
            exp_annotations: {summary: "leaf-1 Ethernet0 priority 3 is paused most of the time"}
  - interval: 1m
    input_series:
      - {series: 'sonic_interface_transitions_total{instance="leaf-1",device="Ethernet0"}', values: '0+1x10'}
      - {series: 'sonic_interface_transitions_total{instance="leaf-1",device="Ethernet4"}', values: '0x5 2x5'}
    alert_rule_test:
      - eval_time: 10m
        alertname: LinkFlapping
        exp_alerts:
          - exp_labels: {severity: warning, instance: leaf-1, device: Ethernet0}
            exp_annotations: {summary: "leaf-1 Ethernet0 is flapping"}
  - interval: 1m
    input_series:
      - {series: 'sonic_interface_pre_fec_bit_error_ratio{instance="leaf-1",device="Ethernet0"}', values: '0.0001x10'}
      - {series: 'sonic_interface_pre_fec_bit_error_ratio{instance="leaf-1",device="Ethernet4"}', values: '0.0000001x10'}
    alert_rule_test:
      - eval_time: 10m
        alertname: HighBitErrorRatio
        exp_alerts:
          - exp_labels: {severity: warning, instance: leaf-1, device: Ethernet0}
            exp_annotations: {summary: "leaf-1 Ethernet0 has a high pre-FEC bit error ratio"}
  - interval: 1m
    input_series:
      - {series: 'sonic_optic_receive_power_limit_dbm{instance="leaf-1",device="Ethernet0",level="low_warning"}', values: '-7.4x10'}
      - {series: 'sonic_optic_receive_power_dbm{instance="leaf-1",device="Ethernet0",lane="1"}', values: '-9x10'}
      - {series: 'sonic_optic_receive_power_dbm{instance="leaf-1",device="Ethernet0",lane="2"}', values: '0.5x10'}
      - {series: 'sonic_optic_receive_power_dbm{instance="leaf-1",device="Ethernet0",lane="3"}', values: '-40x10'}
    alert_rule_test:
      - eval_time: 10m
        alertname: OpticLowLight
        exp_alerts:
          - exp_labels: {severity: warning, instance: leaf-1, device: Ethernet0, lane: "1"}
            exp_annotations: {summary: "leaf-1 Ethernet0 lane 1 receives too little light"}
  - interval: 1m
    input_series:
      - {series: 'sonic_bgp_session_up{instance="leaf-1",neighbor="Ethernet0"}', values: '1x4 0x6'}
      - {series: 'sonic_bgp_session_up{instance="leaf-1",neighbor="Ethernet4"}', values: '0x10'}
    alert_rule_test:
      - eval_time: 10m
        alertname: BGPSessionDown
        exp_alerts:
          - exp_labels: {severity: warning, instance: leaf-1, neighbor: Ethernet0}
            exp_annotations: {summary: "leaf-1 lost its BGP session with Ethernet0"}
  - interval: 1m
    input_series:
      - {series: 'ucentral_alarm{instance="leaf-1",code="fan-failed",severity="warning",resource="fan1"}', values: '1x10'}
      - {series: 'ucentral_alarm{instance="leaf-1",code="incast",severity="warning",resource="Ethernet0"}', values: '1x10'}
    alert_rule_test:
      - eval_time: 10m
        alertname: HardwareFault
        exp_alerts:
          - exp_labels: {severity: warning, instance: leaf-1, code: fan-failed, resource: fan1}
            exp_annotations: {summary: "leaf-1 fan1: fan-failed"}
  - interval: 1m
    input_series:
      - {series: 'ucentral_health_score{instance="leaf-1"}', values: '70x10'}
      - {series: 'ucentral_health_score{instance="leaf-2"}', values: '90x10'}
    alert_rule_test:
      - eval_time: 10m
        alertname: SwitchUnhealthy
        exp_alerts:
          - exp_labels: {severity: warning, instance: leaf-1}
            exp_annotations: {summary: "Run ucentral-agent diagnose on leaf-1"}
  - interval: 1m
    input_series:
      - {series: 'ucentral_redis_up{instance="leaf-1"}', values: '0x10'}
      - {series: 'ucentral_counters_stale{instance="leaf-1",group="port"}', values: '1x10'}
      - {series: 'ucentral_counters_stale{instance="leaf-2",group="ecn"}', values: '1x10'}
    alert_rule_test:
      - eval_time: 10m
        alertname: TelemetryBlind
        exp_alerts:
          - exp_labels: {severity: warning, instance: leaf-1}
            exp_annotations: {summary: "The counters of leaf-1 are not current"}
  - interval: 1m
    input_series:
      - {series: 'ucentral_section_state{instance="leaf-1",section="roce",state="failed"}', values: '1x10'}
      - {series: 'ucentral_section_state{instance="leaf-1",section="ars",state="unsupported"}', values: '1x10'}
      - {series: 'ucentral_controller_connected{instance="leaf-1"}', values: '0x10'}
      - {series: 'ucentral_controller_connected{instance="leaf-2"}', values: '1x7 0x2'}
    alert_rule_test:
      - eval_time: 10m
        alertname: SectionFailed
        exp_alerts:
          - exp_labels: {severity: critical, instance: leaf-1, section: roce, state: failed}
            exp_annotations: {summary: "The roce section is not in force on leaf-1"}
      - eval_time: 10m
        alertname: ControllerLost
        exp_alerts:
          - exp_labels: {severity: warning, instance: leaf-1}
            exp_annotations: {summary: "leaf-1 cannot reach its controller"}
