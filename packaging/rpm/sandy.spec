# packaging/packages/formats.ts lays out the files, and fills in each name between two @ signs.
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w9.zstdio

Name: sandy
Version: @VERSION@
Release: 1
Summary: Sandboxes in which AI agents investigate infrastructure
License: Apache-2.0
Packager: @MAINTAINER@
# rpm's own search would offer the carried libraries to other packages.
AutoReqProv: no
Requires: @LIBRARIES@
Requires: ca-certificates systemd
Recommends: jq python3 python3-pip

%description
Agents run shell commands, Python and TypeScript against AWS, Kubernetes,
Prometheus and Loki, or call third-party MCP servers. A sandbox holds no secret,
and each request is checked against an allowlist and recorded before credentials
are added outside it.

%post
/usr/libexec/sandy/units prepare
if [ "$1" -eq 1 ]; then /usr/libexec/sandy/units enable; fi

# Not before this, when files that only the old version had are still there for sandyd to read.
%posttrans
/usr/libexec/sandy/units restart

%preun
if [ "$1" -eq 0 ]; then /usr/libexec/sandy/units disable; fi

%postun
if [ -d /run/systemd/system ]; then systemctl daemon-reload || true; fi
# The audit log is evidence, so only an operator deletes it.
if [ "$1" -eq 0 ] && [ -d /var/lib/sandy ]; then echo "sandy: /var/lib/sandy, which holds the audit log, is kept"; fi

%files
%defattr(-,root,root,-)
%dir /etc/sandy
%config(noreplace) /etc/sandy/policy.txtpb
/usr/bin/*
/usr/lib/systemd/system/*
/usr/lib/sysusers.d/*
/usr/lib/tmpfiles.d/*
/usr/libexec/sandy
/usr/share/bash-completion/completions/*
/usr/share/fish/vendor_completions.d/*
/usr/share/man/man*/*
/usr/share/sandy
/usr/share/zsh/site-functions/*
%dir /usr/share/doc/sandy
/usr/share/doc/sandy/*.md
/usr/share/doc/sandy/docs
/usr/share/doc/sandy/examples
%license /usr/share/doc/sandy/copyright
%license /usr/share/doc/sandy/licenses
