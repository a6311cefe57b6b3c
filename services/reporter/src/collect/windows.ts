import { release, uptime, version } from 'node:os';
import {
  parseAddresses,
  parseHnsEndpoints,
  parseHnsLoadBalancers,
  parseHnsNetworks,
  parseLinks,
  parseRoutes,
} from '@podpath/snapshot/parse';
import type { Collected, NodeEntries } from '@podpath/snapshot/wire';
import { MINUTE } from '../support/time.ts';
import type { Platform } from './collector.ts';
import type { Command } from './commands.ts';
import { cniFacts, HostFiles } from './host-files.ts';
import { factFrom, run, stopCommands } from './run.ts';
import { BOOT_ID_SCRIPT, COLLECT_SCRIPT, type SECTIONS } from './windows-script.ts';

type Section = (typeof SECTIONS)[number];

const POWERSHELL: Command = ['powershell.exe', '-NoProfile', '-NonInteractive', '-Command'];

/** Runs the script once. The function that it returns gives a section's text, or throws why there is none. */
export function readSections(shell = POWERSHELL): (section: Section) => Promise<string> {
  let sections: Promise<Record<Section, { text?: string; error?: string }>> | undefined;
  return async (section) => {
    sections ??= run([...shell, COLLECT_SCRIPT]).then(JSON.parse);
    const { text, error } = (await sections)[section];
    if (text === undefined) throw new Error(error);
    return text;
  };
}

export async function windows(hostRoot: string, shell = POWERSHELL): Promise<Platform> {
  const files = new HostFiles(hostRoot);
  const bootId = await run([...shell, BOOT_ID_SCRIPT]).then(
    (text) => text.trim() || undefined,
    () => undefined,
  );

  async function collect(): Promise<Collected<NodeEntries>> {
    const read = readSections(shell);
    return {
      host: [{ os: 'windows', kernel: release(), osImage: version(), bootId }],
      links: await factFrom(async () => parseLinks(await read('ip-addr'))),
      addresses: await factFrom(async () => parseAddresses(await read('ip-addr'))),
      routes: await factFrom(async () => parseRoutes(await read('ip-route'), 4)),
      routes6: await factFrom(async () => parseRoutes(await read('ip6-route'), 6)),
      hnsNetworks: await factFrom(async () => parseHnsNetworks(await read('hns-network'))),
      hnsEndpoints: await factFrom(async () => parseHnsEndpoints(await read('hns-endpoint'))),
      hnsLoadBalancers: await factFrom(async () => parseHnsLoadBalancers(await read('hns-policylist'))),
      ...(await cniFacts(files)),
    };
  }

  return {
    groups: [{ periodMs: () => 2 * MINUTE, collect }],
    bootId: bootId ?? '',
    gauges: () => ({ uptimeSeconds: Math.floor(uptime()) }),
    // HNS offers PowerShell no events. A failing probe still has everything read at once.
    watch: () => stopCommands,
  };
}
