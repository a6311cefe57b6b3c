import { ensureWireguard, keysOf, setPeer, WIREGUARD_PORT } from '../network/wireguard.ts';
import type { LabNode } from './node.ts';

function addPeer(node: LabNode, { name, spec }: LabNode): Promise<string> {
  const endpoint = `${spec.publicAddress ?? spec.address}:${WIREGUARD_PORT}`;
  return node.host.sh(setPeer('wg0', keysOf(name).publicKey, endpoint, `${spec.vpnAddress}/32`));
}

/** The operator's own full mesh of WireGuard. */
export async function joinVpn(node: LabNode, members: LabNode[]): Promise<void> {
  const address = `${node.spec.vpnAddress}/24`;
  await ensureWireguard(node.host, { device: 'wg0', address, mtu: 1420, port: WIREGUARD_PORT });
  const peers = members.filter((peer) => peer !== node && peer.host.alive);
  await Promise.all(peers.flatMap((peer) => [addPeer(node, peer), addPeer(peer, node)]));
}
