import { readdirSync } from 'node:fs';
import { isWantedSysctl } from '@podpath/snapshot/parse';
import type { Setting } from '@podpath/snapshot/wire';
import { readIfPossible } from './host-files.ts';
import { isPodDevice } from './network.ts';

const ROOT = '/proc/sys';
export const CONNTRACK_COUNT = 'net.netfilter.nf_conntrack_count';

/** These exist only while br_netfilter is loaded. Without it, bridged packets skip the firewall just as they do at 0. */
const BRIDGE_KEYS = ['net.bridge.bridge-nf-call-iptables', 'net.bridge.bridge-nf-call-ip6tables'];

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
  return keys.length > 0 ? [...new Set([...keys, ...BRIDGE_KEYS])].sort() : [];
}

export function readSysctls(keys: readonly string[]): Setting[] {
  if (keys.length === 0) throw new Error(`cannot read ${ROOT}/net`);
  return keys.flatMap((key) => {
    const value = readIfPossible(`${ROOT}/${swapSeparators(key)}`) ?? (BRIDGE_KEYS.includes(key) ? '0' : undefined);
    return value === undefined ? [] : { key, value };
  });
}

export function conntrackCount(): number | undefined {
  const [setting] = readSysctls([CONNTRACK_COUNT]);
  return setting && Number(setting.value);
}
