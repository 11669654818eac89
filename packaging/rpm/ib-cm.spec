# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# For Enterprise Linux 8 and later, so for rpm 4.14. "make rpm" fills in the version.

# No packages of debugging symbols
%bcond_with strip
%if %{with strip}
%global debug_package %{nil}
%global _build_id_links none
%endif

%global kernels %{_libexecdir}/ib-cm/kernels
%global system_lib %{_prefix}/lib
%global folders DESTDIR=%{buildroot} PREFIX=%{_prefix} LIBDIR=%{_libdir} HOOKDIR= \\\
    MODPROBEDIR=%{system_lib}/modprobe.d DEPMODDIR=%{system_lib}/depmod.d
%global about %{expand:
The Connection Manager sets up InfiniBand and RoCE connections for the RDMA CM,
IPoIB, SRP and NVMe over Fabrics.}

Name:           ib-cm
Version:        @VERSION@
Release:        1%{?dist}
Summary:        InfiniBand Connection Manager
License:        GPL-2.0-only OR BSD-2-Clause
Group:          System Environment/Kernel
Source0:        ib-cm-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libibumad)
BuildRequires:  pkgconfig(libibverbs)
BuildRequires:  pkgconfig(libkmod)
BuildRequires:  pkgconfig(libmnl)
BuildRequires:  pkgconfig(libpcap)
BuildRequires:  pkgconfig(librdmacm)
BuildRequires:  pkgconfig(smartcols)

%description %{about}

%package dkms
Summary:        InfiniBand Connection Manager - kernel modules
Group:          System Environment/Kernel
BuildArch:      noarch
Requires:       diffutils
Requires:       dkms >= 3.0.10
Requires:       keyutils
Requires:       openssl
Requires(pre):  /usr/sbin/groupadd
Requires(preun): dkms
Recommends:     ibcm

%description dkms %{about}

This package builds ib_cm, which takes the place of the kernel's module of that
name, and ib_ucm, its device for user space. A loaded module is never unloaded,
and a kernel that cannot use these modules keeps its own.

%package -n ibcm
Summary:        InfiniBand Connection Manager - diagnostic command
Group:          Applications/System
Requires:       diffutils
Suggests:       ib-cm-dkms

%description -n ibcm %{about}

The ibcm command shows its connections, listeners, counters and events,
explains why connections failed, checks the way to a peer, captures messages,
and writes metrics for Prometheus.
It also sets rules for timeouts, keepalive and access, and ends connections.

%package -n libibcm1
Summary:        InfiniBand Connection Manager - library
Group:          System Environment/Libraries
Suggests:       ib-cm-dkms

%description -n libibcm1 %{about}

With this library a program drives it directly, through the module ib_ucm.

%package -n libibcm-devel
Summary:        InfiniBand Connection Manager - development files
Group:          Development/Libraries
Requires:       libibcm1%{?_isa} = %{version}-%{release}

%description -n libibcm-devel %{about}

This package has the headers, manual pages and examples of libibcm.

%prep
%setup -q

# The modules are built where they are installed, and the tests need guests.
%build
%set_build_flags
%make_build lib tools

%install
make install-lib install-tools %{folders}
make -C packaging install-dkms SYSTEM=rpm/system.sh %{folders}
install -D -m 755 packaging/rpm/kernel-install \
    %{buildroot}%{system_lib}/kernel/install.d/45-ib-cm.install
install -D -m 644 -t %{buildroot}%{_sysconfdir}/ibcm tools/policy.conf
%{?with_strip:strip %{buildroot}%{_bindir}/* %{buildroot}%{_libdir}/libibcm.so.*.*}
# rpm 4.14 finds what a library provides only if that is executable.
chmod 755 %{buildroot}%{_libdir}/libibcm.so.*.*

# The udev rule gives ib_ucm's devices to this group.
%pre dkms
getent group rdma >/dev/null || groupadd --system rdma

# On an upgrade this runs before the new version's posttrans.
%preun dkms
%{kernels} withdraw %{version} || :

%posttrans dkms
%{kernels} serve || :

# weak-modules would judge OFED's modules by a CM that was built for other ones.
%triggerprein dkms -- kmod-mlnx-ofa_kernel
[ ! -x %{kernels} ] || %{kernels} withdraw || :

# A kernel, its headers, OFED and OFED's headers may come and go in any order.
%transfiletriggerin dkms -- /lib/modules %{system_lib}/modules %{_usrsrc}
cat >/dev/null
%{kernels} refresh || :

%transfiletriggerpostun dkms -- /lib/modules %{system_lib}/modules %{_usrsrc}
[ ! -x %{kernels} ] || %{kernels} refresh || :

# Only a host that runs node_exporter wants the timer, so nothing enables it.
%preun -n ibcm
[ "$1" != 0 ] || systemctl disable --now ibcm-metrics.timer >/dev/null 2>&1 || :

%post -n libibcm1 -p /sbin/ldconfig

%postun -n libibcm1 -p /sbin/ldconfig

%files dkms
%license LICENSES/*
%doc CHANGELOG Documentation/*
%{_datadir}/ib-cm
%{_libexecdir}/ib-cm
%{_usrsrc}/ib-cm-%{version}
%{system_lib}/depmod.d/*
%{system_lib}/dracut/modules.d/90ib-cm
%{system_lib}/kernel/install.d/*
%{system_lib}/modprobe.d/ib-cm.conf
%{system_lib}/udev/rules.d/*

%files -n ibcm
%license LICENSES/*
%dir %{_sysconfdir}/ibcm
%config(noreplace) %{_sysconfdir}/ibcm/policy.conf
%{_bindir}/*
%{_datadir}/bash-completion
%{_datadir}/ibcm
%{_mandir}/man8/*
%{system_lib}/dracut/modules.d/90ibcm
%{system_lib}/modprobe.d/ibcm.conf
%{system_lib}/systemd/system/*

%files -n libibcm1
%license LICENSES/*
%attr(755,-,-) %{_libdir}/libibcm.so.*.*
%{_libdir}/libibcm.so.?

%files -n libibcm-devel
%doc examples/*.c examples/*.h
%{_includedir}/infiniband/*
%{_includedir}/rdma/*
%{_libdir}/libibcm.so
%{_libdir}/pkgconfig/*
%{_mandir}/man[37]/*

%changelog
* Sat Dec 26 2026 The ib_cm contributors <maintainers@ib-cm.invalid> - 1.0.0-1
- The modules ib_cm and ib_ucm, libibcm and the ibcm command.
