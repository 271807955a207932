#!/bin/sh
# guest_kernel.sh FOLDER unpacks Debian's kernel, which has Soft-RoCE, for the tests' emulated guests.
# Their first file system holds only what it takes to mount this machine's root, read-only.
set -eu
PATH=$PATH:/usr/sbin:/sbin
[ ! -s "$1/initramfs" ] || exit 0
mkdir -p "$1"
folder=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

package=$(apt-cache depends linux-image-amd64 | awk '$1 == "Depends:" { print $2; exit }')
release=${package#linux-image-}
apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package"
dpkg-deb -x ./*.deb kernel
[ -d kernel/lib ] || ln -s usr/lib kernel/lib
depmod -b kernel "$release"
mkdir -p root/bin root/modules root/host
cp "$(command -v busybox)" root/bin/
modprobe -d kernel -S "$release" --show-depends -a virtio_pci virtio_net 9pnet_virtio 9p crc32_generic \
    rdma_rxe ib_uverbs sch_netem sch_prio sch_tbf cls_u32 |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' > modules
xargs -I {} cp {} root/modules/ < modules
cat > root/init << END
#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in $(sed 's|.*/||' modules | tr '\n' ' '); do insmod /modules/\$module; done
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /host
mount -t proc none /host/proc
mount -t sysfs none /host/sys
mount -t devtmpfs none /host/dev
mount -t tmpfs none /host/run
stty -echo -opost
echo booted
exec switch_root /host /bin/sh -c 'while read -r line; do eval "\$line" 2>&1 < /dev/null; echo "status \$?"; done'
END
chmod +x root/init
cp kernel/boot/vmlinuz-* "$folder/vmlinuz"
(cd root && find . | cpio --quiet -o -H newc) > initramfs
mv initramfs "$folder/"
