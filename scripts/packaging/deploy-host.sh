# shellcheck shell=bash
# The steps of scripts/deploy that run on a host, as root. It sends this file and one call to bash's standard input,
# so that secrets are on no command line.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C DEBIAN_FRONTEND=noninteractive MILLRACE_HOME=/var/lib/millrace
umask 022
cd /

key_file=$MILLRACE_HOME/cluster.key
package=/var/cache/millrace-deploy/millrace.deb
drop_in=/etc/systemd/system/millrace-slave.service.d/worker-user.conf

die() { echo "$*" >&2 && exit 1; }
has_systemd() { [[ -d /run/systemd/system ]]; }
is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' millrace 2>/dev/null) == installed ]]; }

# as_user NAME COMMAND...
as_user() { setpriv --reuid "$1" --regid "$(id -g "$1")" --init-groups "${@:2}"; }

# daemon ROLE START_STOP_DAEMON_OPTION...
daemon() { start-stop-daemon --quiet --pidfile "/run/millrace-$1.pid" --exec "/usr/bin/millrace-$1" "${@:2}"; }

is_running() {
  if has_systemd; then systemctl is-active --quiet "millrace-$1"; else daemon "$1" --status 2>/dev/null; fi
}

pid_of() {
  if has_systemd; then systemctl show --property MainPID --value "millrace-$1"; else cat "/run/millrace-$1.pid"; fi
}

runs_as_root() { [[ $1 == slave && -f $drop_in ]]; }
log_of() { if runs_as_root "$1"; then echo /var/log/millrace-slave.log; else echo "$MILLRACE_HOME/$1.log"; fi; }

# die_with_log ROLE MESSAGE
die_with_log() {
  echo "$2. The end of its log:" >&2
  if has_systemd; then
    journalctl --unit "millrace-$1" --lines 10 --no-pager --output cat >&2
  else
    tail -n 5 "$(log_of "$1")" >&2 2>/dev/null || true
    tail -n 10 "/var/log/millrace-$1.errors" >&2 2>/dev/null || true
  fi
  exit 1
}

print_key() { cat "$key_file"; }

# inspect [SHARED_DIRECTORY] changes nothing, and prints lines of a name and a value.
inspect() {
  local role
  command -v apt-get >/dev/null || die "there is no apt-get; the script is for Debian"
  [[ -z ${1:-} || -d $1 ]] || die "the storage directory '$1' does not exist"
  echo "architecture $(dpkg --print-architecture)"
  ! is_installed || echo "package $(dpkg-query --control-show millrace md5sums | sort | sha256sum)"
  [[ ! -f $key_file ]] || echo "key $(print_key | sed -n 1p | tr -d '[:space:]' | sha256sum)"
  for role in master slave; do
    ! is_running "$role" || echo "$role running"
  done
}

apt_install() {
  apt-get install -y -qq --reinstall --allow-downgrades --no-install-recommends -o DPkg::Lock::Timeout=120 \
    -o Dpkg::Options::=--force-confold "$@" "$package" </dev/null
}

# Takes the package from standard input, and downloads what it needs while the daemons still run.
receive_package() {
  install -d -m 755 "${package%/*}"
  cat >"$package"
  apt_install --download-only &>/dev/null || { apt-get update -qq && apt_install --download-only; } >&2
}

install_package() {
  local output
  output=$(apt_install 2>&1) || die "$output"
  rm -r "${package%/*}"
}

# make_key new|replace [KEY] prints the result, and leaves this host's own key alone.
make_key() {
  scratch=$(mktemp -d)
  trap 'rm -r "$scratch"' EXIT
  [[ -z ${2:-} ]] || (umask 077 && printf '%s\n' "$2" >"$scratch/key")
  millrace key "$1" --key-file "$scratch/key" >/dev/null
  cat "$scratch/key"
}

# holds FILE TEXT. An empty text stands for no file.
holds() { [[ $(cat "$1" 2>/dev/null) == "$2" ]]; }

# put FILE TEXT OWNER MODE
put() {
  if [[ -z $2 ]]; then
    rm -f "$1"
  else
    printf '%s\n' "$2" | install -D -T -o "$3" -g "$3" -m "$4" /dev/stdin "$1.new"
    mv -T "$1.new" "$1"
  fi
}

# Not as root, since workers could leave a link in that directory.
put_key() {
  printf '%s\n' "$1" | (umask 077 && as_user millrace dd status=none conv=fsync of="$key_file.new")
  as_user millrace mv -T "$key_file.new" "$key_file"
}

stop() {
  if ! has_systemd; then
    # A slave may drain for 60 s.
    daemon "$1" --stop --oknodo --retry TERM/90/KILL/5 --remove-pidfile
  elif is_installed; then
    systemctl disable --quiet --now "millrace-$1"
  fi
}

start() {
  local user=millrace pid
  ! has_systemd || systemctl enable --quiet "millrace-$1"
  ! is_running "$1" || return 0
  if has_systemd; then
    systemctl daemon-reload
    systemctl restart "millrace-$1"
  else
    ! runs_as_root "$1" || user=root
    : >"/var/log/millrace-$1.errors"
    HOME=$MILLRACE_HOME daemon "$1" --start --background --make-pidfile --chuid "$user" --umask 022 \
      --output "/var/log/millrace-$1.errors" -- --config "/etc/millrace/$1.conf" --log-file "$(log_of "$1")"
  fi
  # A setting that is refused ends it at once, and systemd would then start another.
  pid=$(pid_of "$1")
  sleep 1
  if ! is_running "$1" || [[ $(pid_of "$1") != "$pid" ]]; then die_with_log "$1" "the $1 did not start"; fi
  echo "started the $1"
}

# check ROLE CONFIG USER SHARED_DIRECTORY
check() {
  local help name
  help=$("millrace-$1" --help)
  while read -r name _; do
    [[ $name == '#' || $help == *"  --$name "* ]] || die "millrace-$1 has no option '$name'"
  done < <(printf '%s\n' "$2")
  getent passwd "$3" >/dev/null || adduser --quiet --system --group --no-create-home "$3"
  [[ -z $4 ]] || as_user "$3" test -w "$4" || die "the user $3 cannot write to the storage directory '$4'"
}

# A daemon is stopped before its files change, so that none is left running with old settings if the script is cut off.
# set_up_master KEY CONFIG CERTIFICATES
set_up_master() {
  if ! holds /etc/millrace/master.conf "$2" || ! holds /etc/millrace/s3-ca.pem "$3"; then stop master; fi
  put_key "$1"
  put /etc/millrace/master.conf "$2" millrace 600
  put /etc/millrace/s3-ca.pem "$3" root 644
  start master
}

# set_up_slave KEY CONFIG WORKER_USER
set_up_slave() {
  local override=
  [[ -z $3 ]] || override=$'[Service]\nUser=root'
  if ! holds /etc/millrace/slave.conf "$2" || ! holds "$key_file" "$1"; then stop slave; fi
  put_key "$1"
  put /etc/millrace/slave.conf "$2" root 644
  put "$drop_in" "$override" root 644
  # The workers' user cannot enter the home of millrace.
  [[ -z $3 ]] || install -d -m 755 /var/lib/millrace-slave
  start slave
}

# Also takes the storage's credentials off a host that is no longer a master.
retire() {
  stop "$1"
  [[ $1 != master ]] || sed -i '/^s3-\(access\|secret\)-key /d' /etc/millrace/master.conf
}

# await ROLE MASTERS HOST SECONDS
await() {
  local deadline=$((SECONDS + $4)) answer objects
  while true; do
    is_running "$1" || die_with_log "$1" "the $1 has stopped"
    answer=$(as_user millrace timeout "$4" millrace "$1s" --json --master "$2" 2>&1) || true
    objects=$(tr -d '[:space:][]' <<<"$answer" | tr '}' '\n')
    if [[ $1 == master ]]; then
      [[ $objects != *"\"address\":\"${3//[][]/}:"* || $objects != *'"leads":true'* ]] || return 0
    elif grep -F "\"host\":\"${3//[][]/}\"" <<<"$objects" | grep -E "\"pid\":$(pid_of slave)(,|$)" >/dev/null; then
      return
    fi
    ((SECONDS < deadline)) || die_with_log "$1" "after $4 s, 'millrace $1s' does not show this $1: ${answer:-no answer}"
    sleep 0.3
  done
}
