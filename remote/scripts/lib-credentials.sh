# shellcheck shell=sh
# Precedes the scripts that change token, cred and tls. People keep files of their own in those folders.

credential_folders='tls/etcd tls/kube-scheduler tls/kube-controller-manager'

# What RKE2 and K3s write there, and so get back when they join: see CreateRuntimeCertFiles in K3s's
# pkg/daemons/control/deps/deps.go. A certificate that a later release adds may stay, as it is renewed under another CA.
distros_credentials() {
  {
    printf '%s\n' token tls/dynamic-cert.json tls/dynamic-cert-regenerate tls/service.key tls/service.current.key \
      tls/client-kubelet.key tls/serving-kubelet.key tls/client-ca.nochain.crt tls/server-ca.nochain.crt
    printf 'cred/%s\n' passwd node-passwd ipsec.psk encryption-config.json encryption-state.json
    printf 'cred/%s.kubeconfig\n' admin supervisor controller scheduler api-server cloud-controller
    for pair in client-ca server-ca request-header-ca serving-kube-apiserver client-admin client-supervisor \
      client-controller client-scheduler client-kube-apiserver client-kube-proxy client-auth-proxy \
      client-rke2-controller client-rke2-cloud-controller client-k3s-controller client-k3s-cloud-controller \
      kube-scheduler/kube-scheduler kube-controller-manager/kube-controller-manager \
      etcd/server-ca etcd/peer-ca etcd/server-client etcd/peer-server-client etcd/client; do
      printf 'tls/%s\n' "$pair.crt" "$pair.key"
    done
  } | while read -r name; do
    case " ${users_credentials-} " in *" $name "*) ;; *) echo "$name" ;; esac
  done
}

# The kept copy holds a link and not what it leads to, so that must not change. A copy takes the link's place.
replace_credential_symlinks() {
  for name in $credential_folders $(distros_credentials); do
    path=${data_dir:?}/server/$name
    if [ "$name" != token ] && [ -L "$path" ] && [ -e "$path" ]; then
      rm -rf "$path.requorum"
      cp -aH "$path" "$path.requorum"
      sync -f "$path.requorum"
      # A folder cannot be renamed over a link. If this is cut off here, the next try goes on below.
      rm "$path"
    fi
    [ -e "$path" ] || [ ! -e "$path.requorum" ] || mv -T "$path.requorum" "$path"
  done
}

# A server refuses to start if these are newer than the restored cluster's. It writes them anew from that.
remove_credentials() (
  replace_credential_symlinks
  cd "${data_dir:?}/server" || exit
  # shellcheck disable=SC2046 # the names have no spaces
  rm -f $(distros_credentials)
  # shellcheck disable=SC2086
  rmdir $credential_folders tls/temporary-certs tls cred 2>/dev/null || true
  sync -f .
)
