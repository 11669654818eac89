# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# For promtool: a deaf port and a lost peer each raise their alert, and a quiet host none.

rule_files: [ ../../tools/ibcm-alerts.yml ]
tests:
  - interval: 1m
    input_series:
      - { series: 'ibcm_port_stopped{device="rxe0",port="1"}', values: 0 0 0 1 }
      - { series: 'ibcm_endings_total{device="rxe0",reason="peer_gone"}', values: 3 3 3 4 }
      - { series: 'ibcm_endings_total{device="rxe0",reason="killed"}', values: 0 1 2 3 }
    alert_rule_test:
      - { eval_time: 2m, alertname: IbcmPortStopped }
      - { eval_time: 2m, alertname: IbcmPeersLost }
      - eval_time: 3m
        alertname: IbcmPortStopped
        exp_alerts:
          - exp_labels: { device: rxe0, port: "1", severity: critical }
            exp_annotations: { summary: rxe0 can make no connection. See ibcm stats. }
      - eval_time: 3m
        alertname: IbcmPeersLost
        exp_alerts:
          - exp_labels: { device: rxe0, reason: peer_gone, severity: warning }
            exp_annotations: { summary: Connections to a dead peer were ended. See ibcm history. }
