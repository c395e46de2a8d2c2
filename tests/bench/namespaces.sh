#!/bin/sh
# Usage, as root and with MPICH: namespaces.sh RANKS PROGRAM [ARGUMENT...]
# Runs each rank as if on a host of its own: in its own network namespace, with its own host name,
# shared memory and temporary directory. Only rank 0 sees the working directory.
set -eu

if [ "$1" = --rank ]; then
    prefix=$2
    shift 2
    exec ip netns exec "$prefix-$PMI_RANK" unshare --mount --uts --ipc sh -euc '
        hostname "node$PMI_RANK"
        mount -t tmpfs none /dev/shm
        mount -t tmpfs none /mnt
        [ "$PMI_RANK" = 0 ] || { mount -t tmpfs none "$PWD" && cd "$PWD"; }
        MPE_TMPDIR=/mnt exec "$@"' sh "$@"
fi

ranks=$1
shift
prefix=mpelog-$$
remove_namespaces() {
    for name in switch $(seq 0 $((ranks - 1))); do
        ip netns delete "$prefix-$name" || true
    done
}
trap remove_namespaces EXIT

ip netns add "$prefix-switch"
ip -n "$prefix-switch" link add bridge up type bridge
for rank in $(seq 0 $((ranks - 1))); do
    ip netns add "$prefix-$rank"
    ip -n "$prefix-switch" link add "port$rank" up master bridge type veth \
        peer name eth0 netns "$prefix-$rank"
    ip -n "$prefix-$rank" address add "192.0.2.$((rank + 1))/24" dev eth0
    ip -n "$prefix-$rank" link set eth0 up
    ip -n "$prefix-$rank" link set lo up
done

MPIR_CVAR_NOLOCAL=1 UCX_TLS=tcp,self UCX_NET_DEVICES=eth0 \
    timeout "${TIME_LIMIT:-120}" "${MPIEXEC:-mpiexec.mpich}" -n "$ranks" sh "$(realpath "$0")" --rank "$prefix" "$@"
