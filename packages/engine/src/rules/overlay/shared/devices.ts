// The tunnel devices that nodes should have, and their state.

import { type Attachment, type Cni, routesOver, type Tunnel, tunnelBetween } from '../../../cni/index.ts';
import { memoize } from '../../../view/index.ts';

export interface ExpectedDevice {
  at: Attachment;
  tunnel: Tunnel;
  /** Whether traffic to a peer passes through it. */
  carries(peer: Attachment): boolean;
}

/** Each tunnel device of each Linux node, with the peers whose traffic needs it. */
export const expectedDevices = memoize((cni: Cni): readonly ExpectedDevice[] =>
  cni.attachments.flatMap((at) =>
    [at.tunnel, at.encryption].flatMap((tunnel) =>
      tunnel && !tunnel.devicePerPeer && at.node.os === 'linux'
        ? [{ at, tunnel, carries: (peer: Attachment) => tunnelBetween(cni, at, peer) === tunnel }]
        : [],
    ),
  ),
);

/** Undefined if links were not collected. */
export function stateOf({
  at: { node, family },
  tunnel,
}: Pick<ExpectedDevice, 'at' | 'tunnel'>): 'up' | 'down' | 'missing' | undefined {
  if (!node.has('links')) return undefined;
  const link = node.link(tunnel.device);
  // A list without the loopback device is an excerpt.
  if (!link) return node.link('lo') && !routesOver(node, family, tunnel.device) ? 'missing' : undefined;
  return link.up ? 'up' : 'down';
}
