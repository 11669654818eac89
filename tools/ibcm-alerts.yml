# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Alerts for Prometheus, on what `ibcm metrics` writes.

groups:
  - name: ibcm
    rules:
      - alert: IbcmPortStopped
        expr: ibcm_port_stopped == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.device }} can make no connection. See ibcm stats."
      - alert: IbcmNotLoaded
        expr: ibcm_up == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The kernel's own CM is loaded, or none is. See ibcm show.
      - alert: IbcmPolicyNotLoaded
        expr: ibcm_policy_failed == 1
        labels: { severity: warning }
        annotations:
          summary: The latest load of rules failed. See ibcm stats.
      - alert: IbcmLimitNear
        expr: ibcm_limit_used > 0.8 * ibcm_limit_maximum
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.limit }} is nearly used up. See ibcm stats."
      - alert: IbcmRequestsFailing
        expr: >-
          increase(ibcm_rejects_total{reason=~"no_answer|pkey_missing"}[10m]) > 0
          or increase(ibcm_drops_total{reason=~"request_expired|held_limit|send_failed"}[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Requests fail for {{ $labels.reason }}. See ibcm why."
      - alert: IbcmPeersLost
        expr: increase(ibcm_endings_total{reason=~"peer_gone|peer_silent"}[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: Connections to a dead peer were ended. See ibcm history.
      - alert: IbcmMtuMismatch
        expr: increase(ibcm_oddities_total{reason="mtu_above_port"}[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: A client's MTU is above this port's. See ibcm why.
      - alert: IbcmSlowHandshakes
        expr: histogram_quantile(0.9, rate(ibcm_handshake_seconds_bucket[10m])) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One handshake in ten takes over a second. See ibcm history.
