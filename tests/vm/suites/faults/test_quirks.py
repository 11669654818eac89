# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""On soft-RoCE, a scripted peer has stock's quirks. We have none of them."""

from .ends import End
from .messages import (ABOUT_OTHER, ABOUT_REQ, REJ_COMM_ID, REJ_CONSUMER,
                       REJ_SERVICE_ID, message)


def test_a_rej_with_a_vendor_id_for_a_local_id(stage):
    host = stage.host()
    client = stage.connect(host)
    req = host.expect_packet("REQ")
    host.send(message("REJ", req.tid, local_id=0x2c9, remote_id=req.local_id,
                      message=ABOUT_REQ, reason=REJ_SERVICE_ID))
    client.expect_events(f"REJECTED {REJ_SERVICE_ID}")

    host.send(End(host).forge_req(1, vendor_id=0x2c9))
    host.expect_packet("REJ", reason=REJ_SERVICE_ID, local_id=0)


def test_a_rep_that_goes_on_after_its_rej(stage):
    end = End(host := stage.host())
    client = stage.connect(host)
    end.accept()
    end.send("REJ", message=ABOUT_OTHER, reason=REJ_CONSUMER)
    client.expect_events("ESTABLISHED", f"REJECTED {REJ_CONSUMER}")
    host.send(end.rep)
    host.expect_quiet()
    assert not host.repeats_of(end.rtu)
    client.expect_events("ESTABLISHED", f"REJECTED {REJ_CONSUMER}")


def test_a_req_that_goes_on_after_its_rej(stage):
    """The REJ names no id of ours, so the REP is what ends the request."""
    listener = stage.listen()
    end = End(host := stage.host()).request(listener)
    end.send("REJ", message=ABOUT_OTHER, reason=REJ_CONSUMER)
    host.send(end.req)
    end.expect_packet("REP")
    end.send("REJ", message=ABOUT_OTHER, reason=REJ_COMM_ID)
    listener.expect_events("CONNECT_REQUEST", f"REJECTED {REJ_COMM_ID}")


def test_a_drep_with_the_rtus_data_and_transaction(stage):
    listener = stage.listen()
    end = End(host := stage.host()).establish(listener)
    stale = end.forge("DREP", data=b"from the RTU")
    listener.disconnect()
    assert end.expect_packet("DREQ").tid != stale.tid
    host.send(stale)
    listener.expect_events("CONNECT_REQUEST", "ESTABLISHED", "DISCONNECTED")
