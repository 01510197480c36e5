#!/usr/bin/env bash
# The ClusterShell recipe of docs/clusters.md, against an sshd of its own on loopback: clush.sh GPUCAPS FOLDER
# node1 and node2 are this machine, and node3 is down.
set -euo pipefail
gpucaps=$1
cd "$2"

port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
ssh-keygen -q -t ed25519 -N '' -f host_key
ssh-keygen -q -t ed25519 -N '' -f user_key
((EUID != 0)) || mkdir -p /run/sshd
/usr/sbin/sshd -D -f /dev/null -h "$PWD/host_key" -o "ListenAddress=127.0.0.1:$port" -o PidFile=none -o UsePAM=yes \
    -o StrictModes=no -o "AuthorizedKeysFile=$PWD/user_key.pub" -o AuthenticationMethods=publickey \
    -o "Subsystem=sftp internal-sftp" >/dev/null 2>&1 &
trap 'kill $!' EXIT

cat >ssh_config <<END
Host node3
    ProxyCommand false
Host *
    HostName 127.0.0.1
    Port $port
    IdentityFile $PWD/user_key
    UserKnownHostsFile /dev/null
    StrictHostKeyChecking no
    LogLevel error
    ConnectionAttempts 10
END
options=(-o "-F $PWD/ssh_config")

clush "${options[@]}" -w node1 --copy "$gpucaps" --dest "$PWD/gpucaps"
clush -w 'node[1-3]' -u 60 -R exec "ssh -F $PWD/ssh_config %h $PWD/gpucaps collect --only pci --host-name %h" 2>&1 |
    "$gpucaps" fleet - --expect 'node[1-3]'
