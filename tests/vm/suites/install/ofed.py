# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A stand-in for OFED, laid out and packaged as that is.

It is the kernel's own RDMA core with other symbol versions, so a CM that was
built for the kernel's, or for another version of the stand-in, cannot load.
"""

import re
import shutil
import struct

from harness import kernels
from harness.host import output

from .root import KERNEL

CORE = "drivers/infiniband/core"
# One that a CM needs, and one that it provides
CHANGED = "ib_register_mad_agent", "ib_create_cm_id"
SIGNATURE_END = b"~Module signature appended~\n"


def unsigned(module):
    length, = struct.unpack_from(">I", module, -len(SIGNATURE_END) - 4)
    return module[:-(length + 12 + len(SIGNATURE_END))]


def make(host, version):
    """Return a folder in the root, with modules/ and headers/ in it."""
    kernel = kernels.get(KERNEL)
    folder = host.media / f"ofed-{version}"
    if not folder.exists():
        symbols = "".join(re.findall(
            rf".*\t{CORE}/.*\n",
            (kernel.headers / "Module.symvers").read_text()))
        modules = {file.name: unsigned(file.read_bytes()) for file in (
            kernel.root / f"lib/modules/{kernel.release}/kernel/{CORE}"
        ).iterdir()}
        for name in CHANGED:
            old = int(re.search(rf"(\w+)\t{name}\t", symbols)[1], 16)
            new = old ^ version
            symbols = symbols.replace(f"{old:#010x}", f"{new:#010x}")
            modules = {file: module.replace(struct.pack("<I", old),
                                            struct.pack("<I", new))
                       for file, module in modules.items()}

        (folder / "modules").mkdir(parents=True)
        for file, module in modules.items():
            (folder / "modules" / file).write_bytes(module)
        headers, = kernel.root.glob("usr/src/*-common/include/rdma")
        shutil.copytree(headers, folder / "headers/include/rdma")
        (folder / "headers/include/linux").mkdir()
        (folder / "headers/include/linux/compat-2.6.h").touch()
        # modpost takes a second module at the same path for a fault.
        (folder / "headers/Module.symvers").write_text(
            symbols.replace(CORE, f"/ofed/{CORE}"))
        output("tar", "-cf", folder / "modules.tar", "-C", folder / "modules",
               ".")
    return f"/media/{folder.name}"


def headers(host):
    return f"usr/src/ofa_kernel/x86_64/{host.release}"


def copy(source, destination):
    return f"mkdir -p {destination}; cp -r {source}/* {destination}"


def install_by_hand(host, version):
    stack = make(host, version)
    host.run(f"""
        {copy(f"{stack}/modules", f"{host.modules}/updates/{CORE}")}
        {copy(f"{stack}/headers", f"/{headers(host)}")}
        depmod {host.release}""")


def install_dkms_deb(host, version):
    stack, name = make(host, version), "mlnx-ofed-kernel"
    source = f"usr/src/{name}-{version}"
    forced = "usr/share/dkms/modules_to_force_install"
    (host.media / "dkms.conf").write_text(f"""
        PACKAGE_NAME={name} PACKAGE_VERSION={version} AUTOINSTALL=yes
        MAKE="tar -xf modules.tar; {copy("headers", f"/{headers(host)}")}"
        for module in $(ls {stack}/modules | sed s/.ko//); do
            BUILT_MODULE_NAME+=($module) DEST_MODULE_LOCATION+=(/kernel/{CORE})
        done""")
    return host.install_deb(
        f"{name}-dkms", f"""
        mkdir -p {source} {forced}
        cp -r {stack}/modules.tar {stack}/headers /media/dkms.conf {source}
        echo {name} >{forced}/{name}.force""", version,
        postinst=f"dkms install {name}/{version} -k {host.release}",
        prerm=f"dkms remove {name}/{version} --all; rm -r /{headers(host)}")


def install_kmod_rpm(host, version):
    """For another kernel, from which weak-modules lends it to this one"""
    place = f"mlnx-ofa_kernel/{CORE}"
    extra = f"lib/modules/earlier/extra/{place}"
    weak = f"{host.modules}/weak-updates"
    return host.install_rpm("kmod-mlnx-ofa_kernel", f"""
        {copy(f"{make(host, version)}/modules", extra)}
        mkdir -p etc/depmod.d
        for module in $(ls {extra} | sed s/.ko//); do
            for top in weak-updates extra; do
                echo "override $module * $top/{place}"
            done >etc/depmod.d/zz01-mlnx-ofa_kernel-$module.conf
        done""", version, f"""
%post
mkdir -p {weak}/{place}
ln -sf /{extra}/* {weak}/{place}
depmod {host.release}
dracut --force {host.initramfs} {host.release}
%postun
[ $1 != 0 ] || rm -r {weak}
depmod {host.release}""")


def install_devel_rpm(host, version):
    return host.install_rpm(
        "mlnx-ofa_kernel-devel",
        copy(f"{make(host, version)}/headers", headers(host)), version)
