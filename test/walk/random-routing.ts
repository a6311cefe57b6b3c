// A node's routes, policy rules, tunnel and kernel settings: a working CNI's, with random changes.
import type { IpFamily } from '@podpath/snapshot/wire';
import type { Dice } from './dice.ts';
import {
  CABLES,
  cableAddress,
  DEVICES,
  everyAddress,
  everyRange,
  FAMILIES,
  MARKS,
  macOf,
  PODS,
  PORTS,
  peerOf,
  podRange,
  tunnelAddress,
} from './layout.ts';

const TABLES = ['main', '100', '101'];
const DEFAULT_ROUTE = { 4: '0.0.0.0/0', 6: '::/0' };

export function randomPrefix(dice: Dice, family: IpFamily): string {
  return dice.pick(dice.chance(0.6) ? everyRange(family) : everyAddress(family));
}

/** Lines for `ip -batch`, and for `bridge -batch`. */
export function randomTunnel(dice: Dice, node: number): { ip: string[]; bridge: string[] } {
  const peer = peerOf(node);
  const rarely = <Value>(odd: Value, usual: Value): Value => (dice.chance(0.04) ? odd : usual);
  const mac = rarely('02:00:00:00:09:09', macOf(peer, 'flannel.1'));
  const endpoint = cableAddress(4, rarely(node, peer), rarely(1, 0));
  const settings = `id ${rarely(2, 1)} dstport ${rarely(4789, 8472)} local ${cableAddress(4, node, 0)} dev eth0 nolearning`;
  const ofFamily = (family: IpFamily): string[] => [
    `address add ${tunnelAddress(family, node)} dev flannel.1`,
    ...rarely([], [`neigh add ${tunnelAddress(family, peer)} lladdr ${mac} dev flannel.1`]),
  ];
  const ip = [
    'link del flannel.1',
    `link add flannel.1 address ${macOf(node, 'flannel.1')} up type vxlan ${settings}`,
    ...FAMILIES.flatMap(ofFamily),
  ];
  return { ip, bridge: rarely([], [`fdb add ${mac} dev flannel.1 dst ${endpoint}`]) };
}

function randomWay(dice: Dice, family: IpFamily, node: number): string {
  const cable = dice.below(3);
  if (cable === 2) return `via ${tunnelAddress(family, peerOf(node))} dev flannel.1 onlink`;
  return `via ${cableAddress(family, peerOf(node), cable)} dev ${CABLES[cable]}`;
}

function randomRoute(dice: Dice, family: IpFamily, node: number): string {
  const table = dice.pick(TABLES);
  const destination = dice.chance(table === 'main' ? 0.05 : 0.3) ? DEFAULT_ROUTE[family] : randomPrefix(dice, family);
  const where = `${destination} table ${table} metric ${dice.pick([5, 50, 2000])}`;
  if (dice.chance(0.3)) return `route replace ${dice.pick(['blackhole', 'unreachable', 'prohibit', 'throw'])} ${where}`;
  const source = dice.maybe(0.2, `src ${cableAddress(family, node, dice.below(2))}`);
  return `route replace ${where} ${randomWay(dice, family, node)} ${source}`;
}

function randomPolicyRule(dice: Dice, family: IpFamily, priority: number): string {
  const selectors = [
    dice.maybe(0.1, 'not'),
    `from ${dice.chance(0.4) ? randomPrefix(dice, family) : 'all'}`,
    dice.maybe(0.4, `to ${randomPrefix(dice, family)}`),
    dice.maybe(0.3, `fwmark ${dice.pick(MARKS)}${dice.maybe(0.5, '/0x3')}`),
    dice.maybe(0.2, `iif ${dice.pick([...DEVICES, 'lo'])}`),
    dice.maybe(0.1, `ipproto ${dice.pick(['tcp', 'udp'])} ${dice.maybe(0.5, `dport ${dice.pick(PORTS)}`)}`),
  ];
  const lookup = (): string =>
    `lookup ${dice.pick(TABLES)} ${dice.maybe(0.2, `suppress_prefixlength ${dice.pick([0, 16, 32])}`)}`;
  const special = (): string =>
    dice.chance(0.5)
      ? `goto ${priority + 100 * (1 + dice.below(2))}`
      : `iif ${dice.pick(DEVICES)} ${dice.pick(['blackhole', 'unreachable', 'prohibit'])}`;
  return `rule add priority ${priority} ${selectors.join(' ')} ${dice.chance(0.85) ? lookup() : special()}`;
}

/** Lines for `ip -4 -batch` or `ip -6 -batch`. */
export function randomRouting(dice: Dice, family: IpFamily, node: number): string[] {
  const routedPods = PODS.filter((pod) => pod.node === node && pod.isRouted);
  let priority = 0;
  const nextRule = (): string => {
    priority += 100;
    return randomPolicyRule(dice, family, priority);
  };
  return [
    'rule flush',
    'rule add priority 32766 lookup main',
    ...TABLES.map((table) => `route flush table ${table} protocol boot`),
    ...routedPods.map(({ address, device }) => `route replace ${address[family]} dev ${device}`),
    `route replace ${podRange(family, peerOf(node))} ${randomWay(dice, family, node)}`,
    ...(dice.chance(0.8)
      ? [`route replace ${DEFAULT_ROUTE[family]} via ${cableAddress(family, peerOf(node), 0)}`]
      : []),
    ...dice.upTo(5, () => randomRoute(dice, family, node)),
    ...dice.upTo(3, nextRule),
  ];
}

/** As `sysctl -w` takes them, in order: the general forwarding switch overwrites each device's. */
export function randomSettings(dice: Dice): string[] {
  const mostly = (probability: number): number => Number(dice.chance(probability));
  const ofDevice = (device: string): string[] => [
    `net/ipv4/conf/${device}/rp_filter=${dice.chance(0.8) ? 0 : dice.pick([1, 2])}`,
    ...(device === 'all' ? [] : [`net/ipv4/conf/${device}/forwarding=${mostly(0.98)}`]),
  ];
  return [
    'net.ipv4.ip_forward=1',
    ...['all', ...DEVICES].flatMap(ofDevice),
    `net.ipv4.ip_forward=${mostly(0.96)}`,
    `net.ipv4.conf.all.src_valid_mark=${mostly(0.3)}`,
    `net.ipv6.conf.all.forwarding=${mostly(0.96)}`,
    `net.bridge.bridge-nf-call-iptables=${mostly(0.75)}`,
    `net.bridge.bridge-nf-call-ip6tables=${mostly(0.75)}`,
  ];
}
