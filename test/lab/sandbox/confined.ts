import { type Namespace, type Outcome, PRIVATE_FOLDERS, type RunOptions, SCRATCH } from './namespace.ts';

/** Mounts that are the namespace's own, or that its own hide. */
const NOT_THE_MACHINES = [...['/run', ...PRIVATE_FOLDERS].flatMap((path) => [path, `${path}/*`]), '/proc/*', '/sys/*'];
const DEVICES = ['null c 1 3', 'zero c 1 5', 'urandom c 1 9'];
const CAPABILITIES = '-all,+net_admin,+net_raw';

// It runs in a mount namespace of its own, and `bind` makes each remount apply to that view alone.
const CONFINE = `
mount -n --bind /proc/sys/net /proc/sys/net
for global in /proc/sys/net/netfilter/nf_conntrack_{max,expect_max,buckets}; do
  [ ! -e $global ] || mount -n --bind -o ro $global $global
done
findmnt --list --noheadings --output TARGET | sort -u | while read -r target; do
  case $target in ${NOT_THE_MACHINES.join('|')}) continue ;; esac
  mount -n -o remount,bind,ro "$target"
done
mount -n -t tmpfs tmpfs /tmp; cd /tmp
mkdir -p ${SCRATCH}/var-tmp; mount -n --bind ${SCRATCH}/var-tmp /var/tmp
mount -n -t tmpfs tmpfs /dev
${DEVICES.map((device) => `mknod /dev/${device}`).join('\n')}
ln -s /proc/self/fd /dev/fd; ln -s fd/0 /dev/stdin; ln -s fd/1 /dev/stdout; ln -s fd/2 /dev/stderr
exec setpriv --no-new-privs --inh-caps=-all --bounding-set=${CAPABILITIES} timeout "$2" sh -ec "$1"
`;

/**
 * Runs a script that the lab did not write. It can change the namespace's network and its private files, and nothing
 * else: all other files and kernel settings are read-only, and of root's powers it keeps only those over the network.
 */
export function runConfined(
  namespace: Namespace,
  script: string,
  { limitMs = 60_000, ...options }: RunOptions & { limitMs?: number } = {},
): Promise<Outcome> {
  return namespace.attempt(
    ['unshare', '--mount', 'bash', '--norc', '-ec', CONFINE, 'confine', script, `${limitMs / 1000}`],
    options,
  );
}
