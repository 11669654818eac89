# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Every difference from stock that the timelines may show, and must.

Documentation/departures.rst describes each. Values are "stock -> ours".
"""

DEPARTURES = {
    "giving_up_on_a_req": ["only ours: packet REJ"],
    "a_rep_for_no_connection": ["only ours: packet REJ"],
    "a_dreq_after_timewait": ["only ours: packet DREP"],
    "a_dreq_from_a_third_host": ["only stock: event DREQ_RECEIVED"],
    "a_dreq_that_cannot_be_posted": [
        "call ib_send_cm_dreq: result -12 -> 0",
        "only ours: packet DREQ",
        "only ours: event DREQ_RECEIVED"],
    "a_full_backlog": ["only ours: event REQ_RECEIVED"],
    "a_late_copy_of_a_req": ["only stock: event REQ_RECEIVED"],
    "a_late_copy_of_a_sidr_req": ["only stock: event SIDR_REQ_RECEIVED"],
    "a_short_req": ["only stock: event REQ_RECEIVED"],
    "an_unknown_transport": [
        "only stock: event REQ_RECEIVED",
        "only ours: packet REJ",
        "only ours: event REJ_RECEIVED"],
    "a_path_from_another_device": [
        "call send_req: result 0 -> -22",
        "only stock: packet REQ"],
    "migration_with_no_alternate_path": ["call ib_cm_notify: result 0 -> -22"],
    "a_lap_with_an_unusable_path": ["only ours: packet APR"],
    "class_port_info": [
        "packet ClassPortInfo: class 01070281000c -> 01070281",
        "packet ClassPortInfo: BASE_VERSION 0x0 -> 0x1",
        "packet ClassPortInfo: CLASS_VERSION 0x0 -> 0x2",
        "packet ClassPortInfo: CAPABILITIES 0x0 -> 0x7a00",
        "packet ClassPortInfo: RESPONSE_TIME 0x0 -> 0x12"],
    "rej_24_redirects_to_another_cm": [
        "packet REQ: tid random1 -> random3",
        "packet REQ: LOCAL_ID random2 -> random4",
        "packet REP: tid random1 -> random3",
        "packet REP: LOCAL_ID random3 -> random5",
        "packet REP: REMOTE_ID random2 -> random4",
        "packet RTU: tid random1 -> random3",
        "packet RTU: LOCAL_ID random2 -> random4",
        "packet RTU: REMOTE_ID random3 -> random5",
        "packet DREQ: tid random1 -> random3",
        "packet DREQ: LOCAL_ID random2 -> random4",
        "packet DREQ: REMOTE_ID random3 -> random5"],
    "the_vendor_id_in_a_rej": ["packet REJ: LOCAL_ID random3 -> 0"],
    "the_lengths_in_a_sidr_rep": [
        "packet SIDR_REP: INFO_LENGTH 0x0 -> 0x4",
        "packet SIDR_REP: VENDOR_ID_H 0xb2 -> 0xa1b2",
        "event SIDR_REP_RECEIVED: info_len 0x0 -> 0x4"],
    "the_data_in_an_automatic_drep": [
        "packet DREP: tid random1 -> random4",
        "packet DREP: DATA 52 -> ",
        "event DREP_RECEIVED: data 52 -> "],
    "opa_lids_travel_in_the_gids": [
        "event REQ_RECEIVED: alternate.sgid "
        "fec0::3:2fa:b000:0:601 -> fec0::3:2fa:b000:0:602"],
}
