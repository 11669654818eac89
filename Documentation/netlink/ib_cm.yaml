# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# After a change here, run `make netlink`.

name: ib_cm
protocol: genetlink-legacy
uapi-header: rdma/ib_cm_netlink.h
c-family-name: ib-cm-nl-family
c-version-name: ib-cm-nl-version
version: 1

doc: |
  The CM's generic netlink family, which the ibcm command uses.

  An attribute that does not apply, or is not yet known, is left out. Numbers
  are in host order. States, inputs, messages and reasons are strings, so that
  a program can show those that are newer than itself. What is marked "admin"
  needs CAP_NET_ADMIN.

  A network namespace sees only its own: on RoCE what uses one of its GIDs, and
  all else if the device is in it.

definitions:
  - { type: const, name: max-rules, value: 4096 }
  - { type: const, name: max-rule-number, value: 999999999 }
  - type: const
    name: rule-step
    value: 10
    doc: A rule with no number gets the next multiple of this.
  - { type: const, name: min-timeout-ms, value: 100 }
  - { type: const, name: max-timeout-ms, value: 7200000 }
  - { type: const, name: min-keepalive-ms, value: 1000 }
  - { type: const, name: min-dead-ms, value: 2000 }
  - { type: const, name: max-keepalive-ms, value: 86400000 }
  - { type: const, name: max-policy-error, value: 511 }

attribute-sets:
  - name: main
    name-prefix: ib-cm-nla-
    enum-name: ib-cm-nl-attribute
    attributes:
      - { name: unspec, type: unused, value: 0 }
      - { name: pad, type: pad }
      - { name: time, type: u64, doc: ns of CLOCK_REALTIME }
      - { name: event, type: string, doc: "state, resend, reject or drop" }
      - { name: device, type: string }
      - { name: port, type: u32 }
      - { name: link, type: string, doc: roce or infiniband }
      - { name: old-state, type: string }
      - { name: state, type: string }
      - { name: input, type: string, doc: what changed the state }
      - { name: role, type: string, doc: active or passive }
      - { name: local-gid, type: binary, display-hint: ipv6 }
      - { name: peer-gid, type: binary, display-hint: ipv6 }
      - { name: peer-lid, type: u32 }
      - { name: service-id, type: u64, display-hint: hex }
      - { name: service-mask, type: u64, display-hint: hex }
      - { name: local-qpn, type: u32 }
      - { name: peer-qpn, type: u32 }
      - { name: pkey, type: u32, display-hint: hex }
      - { name: sl, type: u32 }
      - { name: mtu, type: u32, doc: bytes }
      - { name: alternate-lid, type: u32, doc: "the peer's, on the alternate path" }
      - { name: age, type: u32, doc: seconds since the id was made }
      - { name: retries, type: u32, doc: resends of the latest message }
      - { name: module, type: string, doc: the one with the id's handler }
      - { name: creator, type: u32, doc: PID that made the id or its listener }
      - { name: local-id, type: u32, display-hint: hex, doc: admin }
      - { name: peer-id, type: u32, display-hint: hex, doc: admin }
      - { name: compares, type: flag, doc: the listener compares private data }
      - { name: compare-data, type: binary, doc: "64 bytes, admin" }
      - { name: compare-mask, type: binary, doc: "64 bytes, admin" }
      - { name: message, type: string }
      - { name: reason, type: string }
      - { name: code, type: u32, doc: "a REJ's reason, a SIDR_REP's status" }
      - { name: code-text, type: string, doc: the former in words }
      - { name: count, type: u64, doc: failures that one entry stands for }
      - { name: counter, type: nest, nested-attributes: figure, multi-attr: true }
      - { name: limit, type: nest, nested-attributes: figure, multi-attr: true }
      - { name: group, type: string, doc: a counter's }
      - { name: name, type: string }
      - { name: value, type: u64 }
      - { name: maximum, type: u64, doc: a limit's }
      - name: peer-ip
        type: binary
        display-hint: ipv6
        doc: from rdma_cm's header, on InfiniBand
      - { name: last-answer-ms, type: u32, doc: since a probe showed that it stands }
      - { name: policy-error, type: string, doc: why the latest load failed }
      - { name: first, type: flag, doc: only if the rules have not been set }
      - { name: hits, type: u64 }
      - { name: rule, type: nest, nested-attributes: rule, multi-attr: true }
      - { name: rule-number, type: u32 }
      - { name: peer-prefix, type: u32, doc: bits of PEER_GID }
      # The settings. The module and ibcm rely on their order.
      - { name: connect-timeout, type: u32, doc: "ms, or 0 for off" }
      - { name: disconnect-timeout, type: u32, doc: likewise }
      - { name: keepalive, type: u32, doc: likewise }
      - { name: dead-after, type: u32, doc: likewise }
      - { name: rnr-timer, type: u32, doc: the QP's code }
      - { name: ack-timeout, type: u32, doc: the QP's code }
      - { name: deny, type: u32, doc: "1, or 0 to allow" }
      - { name: cookie, type: u64, doc: "tells ids apart, for any user" }
      - { name: interface, type: string, doc: "the one with our address, on RoCE" }
      - name: asked-for
        type: binary
        display-hint: ipv6
        doc: our address or GID, as the REQ has it
      - { name: errno, type: u32, doc: what the request's handler returned }
      - { name: port-mtu, type: u32, doc: bytes }
      - { name: has-data, type: flag, doc: the REJ has private data }
      - { name: data, type: binary, doc: "that, less its last zeros; admin" }
      - { name: heard, type: string, doc: "mra or other, if the peer sent any" }
      - { name: waited-ms, type: u32, doc: for the answer that did not come }
      - { name: resends, type: u32, doc: "the id's, with its early copies" }
      - { name: handshake-us, type: u32 }
      - { name: lived-ms, type: u64 }
      - { name: ended-by, type: string, doc: local or peer }
      - { name: pid, type: u32, doc: "the process that connected, or answered" }
      - { name: process, type: string, doc: its name }
      - { name: stopped, type: flag, doc: the port's QP1 is in the error state }
      - { name: stuck-ms, type: u32, doc: since its waiting sends last moved }
      - { name: handshake-total-us, type: u64 }
      - { name: outgoing, type: flag }
      - { name: packet, type: binary, doc: "the MAD, or as much as arrived" }
      - { name: missed, type: u64, doc: "packets, in all namespaces, since loading" }
  - name: figure
    subset-of: main
    attributes: [ { name: pad }, { name: group }, { name: name }, { name: value },
                  { name: maximum } ]
  - name: rule
    subset-of: main
    doc: Any of the selectors, and at least one setting
    attributes: [ { name: rule-number }, { name: device }, { name: port }, { name: peer-gid },
                  { name: peer-prefix }, { name: peer-lid }, { name: service-id },
                  { name: connect-timeout }, { name: disconnect-timeout }, { name: keepalive },
                  { name: dead-after }, { name: rnr-timer }, { name: ack-timeout },
                  { name: deny } ]

operations:
  name-prefix: ib-cm-nl-
  enum-name: ib-cm-nl-command
  list:
    - { name: unspec, value: 0, doc: Unused }
    - name: get-connections
      doc: A dump. If it is marked as interrupted, some COOKIE may come twice.
      attribute-set: main
      dump:
        reply:
          attributes: [ cookie, device, port, link, interface, state, role, local-gid, peer-gid,
                        peer-lid, peer-ip, alternate-lid, service-id, local-qpn, peer-qpn, pkey,
                        sl, mtu, age, retries, local-id, peer-id, module, creator,
                        last-answer-ms, connect-timeout, disconnect-timeout, keepalive,
                        dead-after, rnr-timer, ack-timeout ]
    - name: get-listeners
      doc: Likewise
      attribute-set: main
      dump:
        reply:
          attributes: [ cookie, device, state, service-id, service-mask, compares, compare-data,
                        compare-mask, age, local-id, module, creator ]
    - name: get-stats
      doc: A dump, with a message for each port
      attribute-set: main
      dump:
        reply:
          attributes: [ device, port, link, stopped, stuck-ms, counter, limit,
                        handshake-total-us ]
    - name: get-failures
      doc: A dump, in no order. An entry about an id also has what a connection has.
      attribute-set: main
      dump:
        reply:
          attributes: [ time, count, reason, message, device, port, link, interface, role,
                        local-gid, peer-gid, peer-lid, service-id, pkey, code, code-text,
                        has-data, data, rule-number, asked-for, errno, port-mtu, heard,
                        waited-ms, resends, pid, process ]
    - name: start-monitor
      doc: Send this after joining a monitor group. Events stop when both are empty.
      attribute-set: main
      do: {}
    - name: event
      doc: A change of state also has what a connection has.
      attribute-set: main
      mcgrp: monitor
      event:
        attributes: [ time, event, device, port, link, interface, local-gid, peer-gid, peer-lid,
                      service-id, pkey, old-state, state, input, message, reason, code,
                      code-text ]
    - name: get-rules
      doc: A dump, of what each RULE had, and its HITS
      attribute-set: main
      dump:
        reply:
          attributes: [ rule-number, device, port, peer-gid, peer-prefix, peer-lid, service-id,
                        connect-timeout, disconnect-timeout, keepalive, dead-after, rnr-timer,
                        ack-timeout, deny, hits ]
    - name: add-rule
      doc: |
        EEXIST, ENOSPC or EOVERFLOW. From this and the next two, EINPROGRESS means
        that the rules have changed, but there was no memory to tell every connection.
      attribute-set: main
      flags: [ uns-admin-perm ]
      do: { request: { attributes: [ rule ] } }
    - name: del-rule
      doc: ENOENT
      attribute-set: main
      flags: [ uns-admin-perm ]
      do: { request: { attributes: [ rule-number ] } }
    - name: set-rules
      doc: |
        Takes every RULE, by rising RULE_NUMBER. With FIRST, this and the next give
        EEXIST once any of the four has run.
      attribute-set: main
      flags: [ uns-admin-perm ]
      do: { request: { attributes: [ rule, first ] } }
    - name: set-policy-error
      doc: It lasts until the next SET_RULES.
      attribute-set: main
      flags: [ uns-admin-perm ]
      do: { request: { attributes: [ policy-error, first ] } }
    - name: kill
      doc: This and the next two give ENOTCONN if the id has no connection.
      attribute-set: main
      flags: [ uns-admin-perm ]
      do: { request: { attributes: [ local-id ] } }
    - name: probe
      doc: EOPNOTSUPP for XRC; EBUSY if no probe may go
      attribute-set: main
      flags: [ uns-admin-perm ]
      do: { request: { attributes: [ local-id ] } }
    - name: get-probe
      doc: 0 if it stands; EINPROGRESS; ETIMEDOUT
      attribute-set: main
      flags: [ uns-admin-perm ]
      do: { request: { attributes: [ local-id ] } }
    - name: get-policy-error
      doc: A dump, with one message or none
      attribute-set: main
      dump: { reply: { attributes: [ policy-error ] } }
    - name: get-history
      doc: A dump of ended connections, in no order. Each also has what a connection has.
      attribute-set: main
      dump:
        reply:
          attributes: [ time, ended-by, reason, handshake-us, lived-ms, resends, pid, process ]
    - name: start-capture
      doc: |
        Send this after joining the capture group. Packets stop when that is empty.
        Those that were waiting are sent before the reply.
      attribute-set: main
      flags: [ uns-admin-perm ]
      do: { reply: { attributes: [ missed ] } }
    - name: packet
      doc: A message that was posted, or received
      attribute-set: main
      mcgrp: capture
      event:
        attributes: [ time, outgoing, packet, device, port, link, interface, local-gid, peer-gid,
                      peer-lid, service-id, pkey, sl, message ]

# Lost events make the socket report ENOBUFS. monitor_admin is monitor, with the
# communication IDs.
mcast-groups:
  list:
    - { name: monitor, c-define-name: ib-cm-nl-group-monitor }
    - { name: monitor_admin, c-define-name: ib-cm-nl-group-admin, flags: [ admin-perm ] }
    - { name: capture, c-define-name: ib-cm-nl-group-capture, flags: [ admin-perm ] }
