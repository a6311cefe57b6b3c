// Which iptables backend each program of the cluster writes to, and the old copy that one leaves when it changes over.
import type { IpFamily, IptablesChain } from '@podpath/snapshot/wire';
import { CNI_WRITERS, type FirewallWriter, knownDevice } from '../../cni/index.ts';
import { type NodeCommands, sh } from '../../fixes/index.ts';
import { commandsIn } from '../../fixes/shell-words.ts';
import { distinct, type NodeView } from '../../view/index.ts';
import { chainsOf, type FirewallDrop, type IptablesBackend, tenantsOf } from './firewalls.ts';

export type Flavour = 'nft' | 'legacy';

export const FLAVOURS: readonly Flavour[] = ['nft', 'legacy'];
export const BACKENDS: Record<Flavour, IptablesBackend> = { nft: 'iptables', legacy: 'iptables-legacy' };
export const otherThan = (flavour: Flavour): Flavour => (flavour === 'nft' ? 'legacy' : 'nft');
export const flavourOf = ({ backend }: FirewallDrop): Flavour => (backend === 'iptables-legacy' ? 'legacy' : 'nft');

const DOCKER: FirewallWriter = { name: 'Docker', chains: /^DOCKER/ };
const BUILT_IN = /^(PREROUTING|INPUT|FORWARD|OUTPUT|POSTROUTING)$/;

export function targetOf(rule: string): string | undefined {
  return /(?:^| )-[jg] (\S+)$/.exec(rule)?.[1];
}

/** The rules of built-in chains that lead into a writer's chains. Without them, its chains see no packet. */
function hooksOf(chains: readonly IptablesChain[] = [], owned: RegExp) {
  return chains
    .filter(({ name }) => BUILT_IN.test(name))
    .flatMap(({ table, name, rules }) =>
      rules.flatMap((rule, index) => {
        const target = targetOf(rule);
        return target && owned.test(target) ? [{ table, chain: name, rule, target, position: index + 1 }] : [];
      }),
    );
}

export function flavoursOf(node: NodeView, writer: FirewallWriter, family: IpFamily): Flavour[] {
  return FLAVOURS.filter((flavour) => hooksOf(chainsOf(node, BACKENDS[flavour], family), writer.chains).length > 0);
}

function proxyFlavours(node: NodeView, family: IpFamily): Flavour[] {
  return FLAVOURS.filter((flavour) => tenantsOf(node, BACKENDS[flavour], family)?.kubeProxy);
}

/** The one backend that kube-proxy uses, which the others should share. */
export function proxyFlavour(node: NodeView, family: IpFamily): Flavour | undefined {
  const [flavour, second] = proxyFlavours(node, family);
  return second ? undefined : flavour;
}

export function describeWriters(node: NodeView, family: IpFamily): string {
  const uses = [
    { name: 'kube-proxy', flavours: proxyFlavours(node, family) },
    ...[...CNI_WRITERS, DOCKER].map((writer) => ({ name: writer.name, flavours: flavoursOf(node, writer, family) })),
  ].filter(({ flavours }) => flavours.length > 0);
  const parts = uses.map(({ name, flavours }) => `${name} in ${flavours.join(' and ')}`);
  return `On ${node.name}, the iptables backends hold rules of ${parts.join('; ') || 'no program of the cluster'}.`;
}

/** How well a writer's rules in one backend fit the node: its pods' devices that they name, less those that are gone. */
function fitOf(node: NodeView, chains: readonly IptablesChain[]): number {
  const named = distinct(chains.flatMap(({ rules }) => rules.map((rule) => /(?:^| )-[io] (\S+)/.exec(rule)?.[1])));
  const ofPods = named.filter((device) => knownDevice(device)?.each === 'pod');
  return ofPods.reduce((sum, device) => sum + (node.link(device) ? 1 : -1), 0);
}

export interface OldCopy {
  writer: FirewallWriter;
  /** The pods' devices show which copy is old. Otherwise only kube-proxy's choice of backend suggests it. */
  isSeen: boolean;
}

/** Whether a drop is made by rules that their writer has left behind, while it keeps others in the other backend. */
export function oldCopyAt(node: NodeView | undefined, drop: FirewallDrop): OldCopy | undefined {
  const { family } = drop.packet;
  const writer = CNI_WRITERS.find(({ chains }) => chains.test(drop.chain));
  if (!node || !writer || drop.backend === 'nftables' || flavoursOf(node, writer, family).length < 2) return undefined;
  const copyIn = (flavour: Flavour): IptablesChain[] =>
    chainsOf(node, BACKENDS[flavour], family)?.filter(({ name }) => writer.chains.test(name)) ?? [];
  const [here, there] = [copyIn(flavourOf(drop)), copyIn(otherThan(flavourOf(drop)))];
  const lead = node.has('links') ? fitOf(node, there) - fitOf(node, here) : 0;
  if (lead !== 0) return lead > 0 ? { writer, isSeen: true } : undefined;
  // A chain that is the same in both copies drops on purpose.
  const rulesIn = (copy: IptablesChain[]): string =>
    String(copy.find(({ table, name }) => table === drop.table && name === drop.chain)?.rules);
  const isBesideProxy = proxyFlavour(node, family) === flavourOf(drop);
  return rulesIn(here) === rulesIn(there) || isBesideProxy ? undefined : { writer, isSeen: false };
}

/** Takes a writer's chains out of the packets' way. They stay, so that the undo only has to put the jumps back. */
export function unhook(
  node: NodeView,
  flavour: Flavour,
  family: IpFamily,
  owned: RegExp,
  named?: string,
): NodeCommands {
  const program = named ?? `${family === 4 ? 'iptables' : 'ip6tables'}-${flavour}`;
  const hooks = hooksOf(chainsOf(node, BACKENDS[flavour], family), owned);
  // The live rule is deleted, because the collected text may lack its comment.
  const commands = hooks.map(({ table, chain, target }) => {
    const inTable = `${program} ${sh`-t ${table}`}`;
    const number = sh`awk -v target=${target} '$NF == target { print NR - 1; exit }'`;
    return `${inTable} -D ${chain} "$(${inTable} -S ${chain} | ${number})"`;
  });
  const undo = hooks.map(({ table, chain, rule, position }) => {
    const words = commandsIn(`iptables ${rule}`)[0]?.words.slice(1) ?? [];
    return `${program} ${sh`-t ${table} -I ${chain} ${position} ${words.map(({ text }) => text)}`}`;
  });
  return { node: node.name, commands, undo };
}
