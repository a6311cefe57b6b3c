import { parseResolver } from '@podpath/snapshot/parse';
import type { Collected, Link, NodeEntries, Route } from '@podpath/snapshot/wire';
import { MINUTE, SECOND } from '../support/time.ts';
import { CiliumAgent } from './cilium.ts';
import type { FactGroup, Platform } from './collector.ts';
import { collectDevices, Wireguard } from './devices.ts';
import { firewallReader } from './firewall.ts';
import { cniFacts, HostFiles } from './host-files.ts';
import { isNoteworthy, Monitor } from './monitor.ts';
import { collectNetwork } from './network.ts';
import { entriesOrNone, factFrom, stopCommands } from './run.ts';
import { conntrackCount, findSysctls, readSysctls } from './sysctls.ts';

export function linux(hostRoot: string, ciliumSocket?: string): Platform {
  const files = new HostFiles(hostRoot);
  const monitor = new Monitor();
  const wireguard = new Wireguard();
  const cilium = ciliumSocket === undefined ? undefined : new CiliumAgent(ciliumSocket);
  const bootId = files.kernelValue('sys/kernel/random/boot_id');
  let links: Link[] = [];
  let routes: Route[] = [];
  let tunnelDevices = new Set<string>();
  let sysctlKeys: string[] = [];

  const network: FactGroup = {
    // With events, the poll only picks up the pods that came and went.
    periodMs: () => (monitor.isRunning ? 10 * MINUTE : 30 * SECOND),
    collect: async () => {
      const facts = await collectNetwork();
      links = entriesOrNone(facts.links);
      if (cilium) routes = [facts.routes, facts.routes6].flatMap(entriesOrNone);
      tunnelDevices = new Set(links.filter(({ tunnel }) => tunnel).map(({ name }) => name));
      sysctlKeys = findSysctls();
      return facts;
    },
  };

  async function readFiles(): Promise<Collected<NodeEntries>> {
    return {
      host: [{ os: 'linux', kernel: files.kernelValue('sys/kernel/osrelease'), osImage: files.osImage(), bootId }],
      sysctls: await factFrom(() => readSysctls(sysctlKeys)),
      ...(await cniFacts(files)),
      resolver: await factFrom(() => [parseResolver(files.resolvConf())]),
    };
  }
  const settings: FactGroup = { periodMs: () => 30 * SECOND, collect: readFiles };

  const rules: FactGroup = { periodMs: () => MINUTE, collect: firewallReader() };
  return {
    groups: [
      network,
      settings,
      rules,
      { periodMs: () => 30 * SECOND, collect: () => wireguard.collect(links) },
      { periodMs: () => 5 * MINUTE, collect: () => collectDevices(links, wireguard.ports) },
      ...(cilium ? [{ periodMs: () => MINUTE, collect: () => cilium.collect(routes) }] : []),
    ],
    rules,
    bootId: bootId ?? '',
    gauges: (peers) => ({
      uptimeSeconds: Number.parseInt(files.kernelValue('uptime') ?? '', 10) || undefined,
      conntrackCount: conntrackCount(),
      datapathDrops: cilium?.drops,
      handshakeAges: wireguard.handshakeAges(peers),
    }),
    watch: (onChange) => {
      monitor.start((event) => {
        if (!isNoteworthy(event, tunnelDevices)) return;
        onChange(network);
        onChange(settings);
      });
      return () => {
        monitor.stop();
        stopCommands();
      };
    },
  };
}
