import type { IpFamily } from '@podpath/snapshot/wire';
import type { Dice } from './dice.ts';
import { CABLES, cableAddress, DEVICES, everyAddress, FAMILIES, MARKS, PORTS, serviceAddresses } from './layout.ts';
import { OWN_CHAINS, randomBackend } from './random-iptables.ts';
import { randomPrefix } from './random-routing.ts';

const HOOKS = ['prerouting', 'input', 'forward', 'output', 'postrouting'];
const PRIORITIES = [-310, -190, -150, -110, -10, 0, 10, 110];
const IP = { 4: 'ip', 6: 'ip6' };

/** Every table that the generator can make. */
export const NFT_TABLES = ['inet fence', 'ip fence', 'ip6 fence', 'inet proxy', 'bridge fence', 'netdev fence'];

function packetMatch(dice: Dice, family: IpFamily): string {
  const not = (): string => dice.maybe(0.2, '!= ');
  const side = (): string => `${IP[family]} ${dice.pick(['saddr', 'daddr'])}`;
  const port = (): string => dice.pick([...PORTS.map(String), '8472', '1-1023', '1024-65535', '{ 80, 8000-9000 }']);
  return dice.oneOf(
    () => `${side()} ${not()}${randomPrefix(dice, family)}`,
    () =>
      `${side()} ${not()}{ ${dice.pick(everyAddress(family))}, ${family === 4 ? '10.2.0.1-10.2.0.2' : 'fd00:7::/32'} }`,
    () =>
      `${dice.pick(['tcp', 'udp', 'meta l4proto { tcp, udp } th'])} ${dice.pick(['dport', 'dport', 'sport'])} ${not()}${port()}`,
    () => `tcp dport ${dice.pick(['<', '>=', '>'])} 443`,
    () => `meta l4proto ${not()}${dice.pick(['tcp', 'udp', '{ icmp, icmpv6 }'])}`,
    () =>
      dice.pick([
        'tcp flags syn',
        'tcp flags & (syn | ack) == syn',
        'tcp flags & (fin | syn | rst | ack) != syn',
        'tcp flags == syn | ack',
      ]),
    () => `${family === 4 ? 'icmp' : 'icmpv6'} type { echo-request, destination-unreachable }`,
    () => `meta mark ${dice.maybe(0.5, '& 0x3 ')}${dice.pick(['==', '!='])} ${dice.pick(['0x1', '0x2', '0x0'])}`,
  );
}

function stackMatch(dice: Dice, family: IpFamily, hook: string): string {
  const not = (): string => dice.maybe(0.2, '!= ');
  const device = (): string => dice.pick([...DEVICES, 'eth*', 'lo'].map((name) => `"${name}"`));
  const ip = IP[family];
  return dice.oneOf(
    () => `${dice.pick(['iifname', 'oifname'])} ${not()}${device()}`,
    () => `${dice.pick(['iifname', 'oifname'])} ${not()}{ "cni0", "cali0" }`,
    () => `ct state ${dice.pick(['new', 'established,related', 'invalid', '{ new, untracked }', '!= new'])}`,
    () => dice.pick(['ct status dnat', 'ct status snat', 'ct direction reply', `ct mark ${not()}${dice.pick(MARKS)}`]),
    () => `ct original ${ip} daddr ${not()}${randomPrefix(dice, family)}`,
    () => `${ip} ${dice.pick(['saddr', 'daddr'])} ${not()}@nets${family}`,
    () => `${ip} daddr . meta l4proto . th dport ${not()}@sockets${family}`,
    () => `fib ${dice.pick(['saddr', 'daddr'])} type ${not()}local`,
    () => (hook === 'prerouting' ? 'fib saddr . iif oif missing' : ''),
    () => dice.maybe(0.3, dice.pick(['limit rate 1000/second', 'numgen random mod 2 == 0', 'meta length < 70'])),
  );
}

function randomAction(dice: Dice, chain: string): string {
  const later = OWN_CHAINS.slice(OWN_CHAINS.indexOf(chain) + 1);
  const leave = (): string => (later.length > 0 ? `${dice.pick(['jump', 'goto'])} ${dice.pick(later)}` : 'return');
  return dice.oneOf(
    () =>
      dice.pick(['accept', 'return', 'counter', 'log prefix "drop; { " group 1', 'counter accept comment "drop it"']),
    () => dice.pick(['drop', 'counter drop']),
    leave,
    () => `ct state vmap { established : accept, invalid : drop, new : ${leave()} }`,
    () => `meta mark set ${dice.pick([dice.pick(MARKS), 'meta mark | 0x1', 'meta mark & 0x4001 ^ 0x2', 'ct mark'])}`,
    () => `ct mark set ${dice.pick([dice.pick(MARKS), 'meta mark'])}`,
  );
}

function setsOf(dice: Dice, family: IpFamily): string[] {
  const elements = (items: string[]): string => (items.length > 0 ? `elements = { ${items.join(', ')} }` : '');
  const socket = (): string =>
    `${dice.pick(everyAddress(family))} . ${dice.pick(['tcp', 'udp'])} . ${dice.pick(PORTS)}`;
  return [
    `set nets${family} { type ipv${family}_addr; flags interval; auto-merge; ${elements(dice.upTo(3, () => randomPrefix(dice, family)))} }`,
    `set sockets${family} { type ipv${family}_addr . inet_proto . inet_service; ${elements([...new Set(dice.upTo(20, socket))])} }`,
  ];
}

function filterTable(dice: Dice, name: string, families: IpFamily[]): string[] {
  const rule = (chain: string): string => {
    const family = dice.pick(families);
    return `${packetMatch(dice, family)} ${dice.maybe(0.8, stackMatch(dice, family, chain))} ${randomAction(dice, chain)}`;
  };
  const baseChain = (hook: string): string[] => {
    const isClosed = dice.chance(0.08);
    const type = hook === 'output' ? dice.pick(['route', 'filter']) : 'filter';
    const head = `type ${type} hook ${hook} priority ${dice.pick(PRIORITIES)}; policy ${isClosed ? 'drop' : 'accept'};`;
    return [`chain ${hook} {`, head, ...dice.upTo(3, () => rule(hook)), isClosed ? 'meta l4proto udp accept' : '', '}'];
  };
  return [
    `table ${name} fence {`,
    ...families.flatMap((family) => setsOf(dice, family)),
    ...OWN_CHAINS.toReversed().flatMap((chain) => [`chain ${chain} {`, ...dice.upTo(3, () => rule(chain)), '}']),
    ...HOOKS.filter(() => dice.chance(0.6)).flatMap(baseChain),
    '}',
  ];
}

function edgeTable(dice: Dice, name: string, attachment: string): string[] {
  const family = dice.pick(FAMILIES);
  const rule = `${IP[family]} daddr ${randomPrefix(dice, family)} ${packetMatch(dice, family)} drop`;
  return [`table ${name} fence {`, `chain edge { type filter hook ${attachment} priority 0;`, rule, '}', '}'];
}

function natTable(dice: Dice, node: number): string[] {
  const ofFamily = (family: IpFamily): string[] => {
    const ip = IP[family];
    const [first, second] = serviceAddresses(family);
    const element = randomBackend(dice, family).replace(/^\[?(.*?)\]?:(\d+)$/, '$1 . $2');
    return [
      `chain backend${family} { ${dice.maybe(0.5, 'meta mark set meta mark | 0x4000;')} meta l4proto { tcp, udp } dnat ${ip} to ${randomBackend(dice, family)}; }`,
      `chain services${family} {`,
      `${ip} daddr . meta l4proto vmap { ${first} . tcp : goto backend${family}, ${first} . udp : goto backend${family} }`,
      `${ip} daddr ${second} meta l4proto { tcp, udp } dnat ${ip} addr . port to numgen random mod 1 map { 0 : ${element} }`,
      '}',
    ];
  };
  const sourceNat = (): string => {
    const family = dice.pick(FAMILIES);
    const action = dice.pick(['masquerade', `snat ${IP[family]} to ${cableAddress(family, node, 0)}`]);
    return `${packetMatch(dice, family)} ${stackMatch(dice, family, 'postrouting')} ${action}`;
  };
  return [
    'table inet proxy {',
    ...FAMILIES.flatMap((family) => [...setsOf(dice, family), ...ofFamily(family)]),
    ...['prerouting', 'output'].map(
      (hook) =>
        `chain ${hook} { type nat hook ${hook} priority ${dice.pick([-110, -90])}; jump services4; jump services6; }`,
    ),
    `chain postrouting { type nat hook postrouting priority ${dice.pick([90, 110])};`,
    'meta mark & 0x4000 != 0 masquerade',
    ...dice.upTo(2, sourceNat),
    '}',
    '}',
  ];
}

/** Input for `nft -f`. */
export function randomNftables(dice: Dice, node: number, hasNat: boolean): string[] {
  const sometimes = (probability: number, table: () => string[]): string[] => (dice.chance(probability) ? table() : []);
  return [
    ...NFT_TABLES.flatMap((table) => [`table ${table}`, `delete table ${table}`]),
    ...sometimes(0.5, () => filterTable(dice, 'inet', FAMILIES)),
    ...FAMILIES.flatMap((family) => sometimes(0.2, () => filterTable(dice, IP[family], [family]))),
    ...sometimes(0.15, () => edgeTable(dice, 'bridge', dice.pick(HOOKS))),
    ...sometimes(0.15, () => edgeTable(dice, 'netdev', `ingress device ${dice.pick(CABLES)}`)),
    ...(hasNat ? natTable(dice, node) : []),
  ];
}
