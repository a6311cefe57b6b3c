// What a node keeps through a reboot, which is its own files in `/etc`, and the program that reads them as it boots.
import { runConfined } from '../sandbox/confined.ts';
import { changesIn, type Namespace } from '../sandbox/namespace.ts';

/** DHCP writes `resolv.conf` at each boot, and the CNI's agent its own files at each start. */
const FIND_KEPT = `find . ! -path ./resolv.conf ! -path '*/cni/*'`;

const APPLY_SYSCTL_FILES = '/usr/lib/systemd/systemd-sysctl --prefix=/net';

/** A tar archive, in base64. */
export function saveDisk(host: Namespace): Promise<string> {
  return host.sh(`cd ${changesIn('/etc')}; ${FIND_KEPT} -type f,l | tar --create --files-from=- | base64`);
}

/** A line for each file in `/etc`, with its checksum. */
export async function listDisk(host: Namespace): Promise<string[]> {
  const listing = await host.sh(`cd /etc; ${FIND_KEPT} -type f -exec cksum {} + | sort`);
  return listing.split('\n').filter(Boolean);
}

/** The boot is confined, so a file can change the node's network and no setting of the whole kernel. */
export async function bootFrom(host: Namespace, disk: string): Promise<void> {
  await host.run(['sh', '-ec', 'base64 --decode | tar --extract --directory=/etc'], { input: disk });
  const { code, stderr } = await runConfined(host, APPLY_SYSCTL_FILES);
  if (code !== 0) throw new Error(`${host.name} does not boot:\n${stderr}`);
}
