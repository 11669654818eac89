# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Stock's captured messages decode with cm_msgs.h to what tshark shows."""

import ipaddress

from harness import build, capture, cm
from harness.host import ROOT
from harness.qemu import ONE_CPU

PCAP = ROOT / "tests/data/stock-roce.pcap"
PARAMETER = "/sys/module/cm_fields/parameters/message"
MAD = slice(2 * 20, 2 * 276)   # in a UDP payload in hex, after BTH and DETH


def path(ours, theirs):
    return {f"{ours}_{field}": f"req.{theirs}_{name}" for field, name in {
        "LOCAL_PORT_LID": "locallid", "REMOTE_PORT_LID": "remotelid",
        "LOCAL_PORT_GID": "localgid", "REMOTE_PORT_GID": "remotegid",
        "FLOW_LABEL": "flowlabel",
        "TRAFFIC_CLASS": "tfcclass", "HOP_LIMIT": "hoplim", "SL": "sl",
        "SUBNET_LOCAL": "subnetlocal", "LOCAL_ACK_TIMEOUT": "localacktout",
    }.items()}


def ids_and_data(message):
    return {"LOCAL_COMM_ID": f"{message}.localcommid",
            "REMOTE_COMM_ID": f"{message}.remotecommid",
            "PRIVATE_DATA": f"{message}.private"}


# tshark's name, after "infiniband.cm.", for each of our fields that it knows.
# Version 4.0 misreads one word of a path: it shows only the upper 12 bits of
# the flow label, and takes the packet rate from the label's first byte.
NAMES = {
    "REQ": {
        "LOCAL_COMM_ID": "req", "LOCAL_CA_GUID": "req.localcaguid",
        "LOCAL_Q_KEY": "req.localqkey", "LOCAL_QPN": "req.localqpn",
        "RESPONDER_RESOURCES": "req.responderres",
        "LOCAL_EECN": "req.localeecn", "INITIATOR_DEPTH": "req.initdepth",
        "REMOTE_EECN": "req.remoteeecn",
        "REMOTE_CM_RESPONSE_TIMEOUT": "req.remoteresptout",
        "TRANSPORT_SERVICE_TYPE": "req.transpsvctype",
        "END_TO_END_FLOW_CONTROL": "req.e2eflowctrl",
        "STARTING_PSN": "req.startpsn",
        "LOCAL_CM_RESPONSE_TIMEOUT": "req.localresptout",
        "RETRY_COUNT": "req.retrcount", "PARTITION_KEY": "req.pkey",
        "PATH_PACKET_PAYLOAD_MTU": "req.pppmtu", "RDC_EXISTS": "req.rdcexist",
        "RNR_RETRY_COUNT": "req.rnrretrcount",
        "MAX_CM_RETRIES": "req.maxcmretr", "SRQ": "req.srq",
        "EXTENDED_TRANSPORT_TYPE": "req.ext_transport",
        "SERVICE_ID": "req.serviceid", "PRIVATE_DATA": "req.ip_cm",
        **path("PRIMARY", "prim"), **path("ALTERNATE", "alt"),
        "PRIMARY_LOCAL_PORT_GID": "req.prim_localgid_ipv4",
        "PRIMARY_REMOTE_PORT_GID": "req.prim_remotegid_ipv4"},
    "REP": {
        **ids_and_data("rep"), "LOCAL_COMM_ID": "rep",
        "LOCAL_Q_KEY": "rep.localqkey", "LOCAL_QPN": "rep.localqpn",
        "LOCAL_EE_CONTEXT_NUMBER": "rep.localeecn",
        "STARTING_PSN": "rep.startpsn", "RESPONDER_RESOURCES": "rep.respres",
        "INITIATOR_DEPTH": "rep.initdepth",
        "TARGET_ACK_DELAY": "rep.tgtackdelay",
        "FAILOVER_ACCEPTED": "rep.failoveracc",
        "END_TO_END_FLOW_CONTROL": "rep.e2eflowctrl",
        "RNR_RETRY_COUNT": "rep.rnrretrcount", "SRQ": "rep.srq",
        "LOCAL_CA_GUID": "rep.localcaguid"},
    "REJ": {
        **ids_and_data("rej"), "MESSAGE_REJECTED": "rej.msgrej",
        "REJECTED_INFO_LENGTH": "rej.rejinfolen", "REASON": "rej.reason",
        "ARI": "rej.ari"},
    "RTU": ids_and_data("rtu"),
    "DREQ": {**ids_and_data("dreq"), "REMOTE_QPN_EECN": "req.remoteqpneecn"},
    "DREP": ids_and_data("drsp"),
}


def number(name, text):
    if name.endswith("_ipv4"):
        return int(ipaddress.IPv6Address(f"::ffff:{text}"))
    return int(text, 10 if name.endswith("lid") else 16)


def decode(guest, row):
    """Our name for a captured message, and its fields."""
    lines = guest.run(f"echo {row['udp.payload'][MAD]} >{PARAMETER}\n"
                      f"cat {PARAMETER}").splitlines()
    messages, fields, values = zip(*map(str.split, lines))
    return messages[0], {field: int(value, 16)
                         for field, value in zip(fields, values)}


def test_capture_decodes_to_what_tshark_shows(lab):
    guest = lab.guest("debug", options=ONE_CPU)
    cm.insmod(guest, build.module(guest.kernel, "cm_fields"))
    rows = capture.messages(PCAP, "udp.payload", *{
        f"infiniband.cm.{name}"
        for names in NAMES.values() for name in names.values()})
    decoded = [decode(guest, row) for row in rows]
    guest.run("rmmod cm_fields")

    assert [message for message, _ in decoded] == (
        "REQ REJ REQ REP RTU DREQ DREP SIDR_REQ SIDR_REP REQ REJ".split())
    for row, (message, ours) in zip(rows, decoded):
        theirs = {field: number(name, row[f"infiniband.cm.{name}"])
                  for field, name in NAMES.get(message, {}).items()}
        assert {field: ours[field] >> (8 if "FLOW_LABEL" in field else 0)
                for field in theirs} == theirs

    # That word is 94 d5 b0 00 in the first REQ.
    assert decoded[0][1]["PRIMARY_FLOW_LABEL"] == 0x94d5b
    assert decoded[0][1]["PRIMARY_PACKET_RATE"] == 0

    # tshark does not decode SIDR. These are udaddy's port and rdma_cm's Q_Key.
    request, reply = decoded[7][1], decoded[8][1]
    assert request["SERVICE_ID"] == reply["SERVICE_ID"] == 0x1110000 + 7174
    assert request["REQUEST_ID"] == reply["REQUEST_ID"] != 0
    assert request["PARTITION_KEY"] == 0xffff
    assert (reply["STATUS"], reply["Q_KEY"]) == (0, 0x01234567)
