import { existsSync, readdirSync } from 'node:fs';
import { isWantedSysctl } from '@podpath/snapshot/parse';
import { isPodDevice, type Setting } from '@podpath/snapshot/wire';
import { readIfPossible } from './host-files.ts';

const ROOT = '/proc/sys';
export const CONNTRACK_COUNT = 'net.netfilter.nf_conntrack_count';

/** These exist only while br_netfilter is loaded. Without it, bridged packets skip the firewall just as they do at 0. */
const BRIDGE_KEYS = ['net.bridge.bridge-nf-call-iptables', 'net.bridge.bridge-nf-call-ip6tables'];

const DEVICES = 'net/ipv4/conf';
/** Cilium's pods need the reverse-path filter off. A key for each would change with every pod, so one stands for all. */
const POD_FILTERS = 'net.ipv4.conf.lxc*.rp_filter';

/** The highest `rp_filter` among the devices of Cilium's pods, in a folder like `net/ipv4/conf`. */
export function highestPodFilter(folder = `${ROOT}/${DEVICES}`): string | undefined {
  const devices = existsSync(folder)
    ? readdirSync(folder).filter((name) => name.startsWith('lxc') && isPodDevice(name))
    : [];
  const values = devices.flatMap((device) => readIfPossible(`${folder}/${device}/rp_filter`) ?? []);
  return values.sort().at(-1);
}

/** Turns a key into its path, and a path into its key. */
function swapSeparators(name: string): string {
  return name.replace(/[./]/g, (separator) => (separator === '.' ? '/' : '.'));
}

function keysIn(folder: string): string[] {
  try {
    return readdirSync(`${ROOT}/${folder}`, { withFileTypes: true }).flatMap((entry) => {
      const path = `${folder}/${entry.name}`;
      if (!entry.isDirectory()) return swapSeparators(path);
      return isPodDevice(entry.name) || entry.name === 'neigh' ? [] : keysIn(path);
    });
  } catch {
    // The device went away while it was being listed.
    return [];
  }
}

/** The keys of the settings that rules read. Finding them costs far more than reading them. */
export function findSysctls(): string[] {
  const keys = keysIn('net').filter(isWantedSysctl);
  return keys.length > 0 ? [...new Set([...keys, ...BRIDGE_KEYS, POD_FILTERS])].sort() : [];
}

function valueOfKey(key: string): string | undefined {
  if (key === POD_FILTERS) return highestPodFilter();
  return readIfPossible(`${ROOT}/${swapSeparators(key)}`) ?? (BRIDGE_KEYS.includes(key) ? '0' : undefined);
}

export function readSysctls(keys: readonly string[]): Setting[] {
  if (keys.length === 0) throw new Error(`cannot read ${ROOT}/net`);
  return keys.flatMap((key) => {
    const value = valueOfKey(key);
    return value === undefined ? [] : { key, value };
  });
}

export function conntrackCount(): number | undefined {
  const [setting] = readSysctls([CONNTRACK_COUNT]);
  return setting && Number(setting.value);
}
