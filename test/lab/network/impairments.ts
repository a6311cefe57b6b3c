// Partial faults of the fabric. This kernel may lack netem, so loss is an nftables rule and delay is a relay.
import { randomBytes } from 'node:crypto';
import type { Namespace } from '../sandbox/namespace.ts';
import { batch } from '../sandbox/shell.ts';
import type { Network, Undo } from './network.ts';

export type Direction = 'to' | 'from';

/** Drops this share of what `match` selects, in a table of its own. `hook` is an nftables family and hook. */
export async function dropShare(where: Namespace, hook: string, match: string, share: number): Promise<Undo> {
  const [family, point] = hook.split(' ');
  const table = `${family} loss${randomBytes(4).toString('hex')}`;
  const rule = `${match} numgen random mod 10000 < ${Math.round(share * 10_000)} drop`;
  const input = `table ${table} {\n chain loss {\n type filter hook ${point} priority 0;\n ${rule}\n }\n}\n`;
  await where.run(['nft', '-f', '-'], { input });
  return () => where.attempt(['nft', `delete table ${table}`]);
}

/** Every kind of frame is lost alike, ARP and reports included, as on a bad cable. */
export function loseFrames(network: Network, machine: string, direction: Direction, share: number): Promise<Undo> {
  const [{ lan, name }] = network.portsOf(machine);
  const [hook, side] = direction === 'to' ? ['postrouting', 'oifname'] : ['prerouting', 'iifname'];
  return dropShare(lan.router, `bridge ${hook}`, `${side} ${name}`, share);
}

/** Of what is routed into a LAN from elsewhere. */
export function loseIntoLan(network: Network, name: string, share: number): Promise<Undo> {
  const { router, bridge } = network.lan(name);
  return dropShare(router, 'inet forward', `oifname ${bridge} iifname != ${bridge}`, share);
}

const RELAY_PORT = 4790;
const [ROUTER_END, RELAY_END] = ['198.18.0.1', '198.18.0.2'];

/** Hands each VXLAN frame back with the other of the VNIs 1 and 2, and holds those of VNI 2. */
function relayProgram(ms: number): string {
  return `const socket = dgram.createSocket({ type: 'udp4', recvBufferSize: 1 << 22 }, (frame) => {
    const isHeld = frame[6] === 2;
    frame[6] = 3 - frame[6];
    const send = () => socket.send(frame, ${RELAY_PORT}, '${ROUTER_END}');
    isHeld ? setTimeout(send, ${ms}) : send();
  }).bind(${RELAY_PORT}, () => console.log('ready'))`;
}

/** Adds this much to every frame on its way to a machine. One machine of a site can be delayed at a time. */
export async function delayFrames(network: Network, machine: string, ms: number): Promise<Undo> {
  const [{ lan, name: port }] = network.portsOf(machine);
  const { router, bridge, mtu } = lan;
  const relay = await network.lab.namespace('relay');
  await router.cable('relay', relay, 'eth0');
  await relay.ip(`address add ${RELAY_END}/30 dev eth0`, 'link set eth0 mtu 9500 up');
  await relay.start('relay', [process.execPath, '-e', relayProgram(ms)], { ready: /ready/ });
  const tunnel = (device: string, vni: number): string =>
    `link add ${device} mtu ${mtu} type vxlan id ${vni} remote ${RELAY_END} dstport ${RELAY_PORT} nolearning`;
  // The router must meet a new connection first on the LAN's own bridge, or it would not masquerade it.
  const untracked = 'PREROUTING -t raw -i detour -j NOTRACK';
  await router.sh(
    batch('ip', [
      `address add ${ROUTER_END}/30 dev relay`,
      'link set relay mtu 9500 up',
      `link add detour mtu ${mtu} up type bridge`,
      tunnel('near', 1),
      tunnel('far', 2),
    ]),
    // The relay copies bytes, so checksums and segments cannot be left to a NIC.
    'ethtool -K near tx off; ethtool -K far tx off',
    `iptables -A ${untracked}`,
    batch('ip', [
      'link set near master detour up',
      `link set far master ${bridge} up`,
      `link set ${port} master detour`,
    ]),
  );
  return async () => {
    await router.ip(
      `link set ${port} master ${bridge}`,
      ...['near', 'far', 'detour', 'relay'].map((device) => `link delete ${device}`),
    );
    await router.sh(`iptables -D ${untracked}`);
    await relay.destroy();
  };
}
