// The tunnel devices that nodes should have, and their state.

import { type Attachment, type Cni, routesOver, type Tunnel, tunnelBetween } from '../../../cni/index.ts';
import { memoize } from '../../../view/index.ts';
import type { Flaw } from './flaws.ts';

export interface ExpectedDevice extends Flaw {
  tunnel: Tunnel;
}

/** Each tunnel device of each Linux node, with the peers whose traffic needs it. */
export const expectedDevices = memoize((cni: Cni): readonly ExpectedDevice[] =>
  cni.attachments.flatMap((at) =>
    [at.tunnel, at.encryption].flatMap((tunnel) =>
      tunnel && !tunnel.devicePerPeer && at.node.os === 'linux'
        ? [{ at, tunnel, hurts: (peer: Attachment) => tunnelBetween(cni, at, peer) === tunnel }]
        : [],
    ),
  ),
);

/** Undefined if links were not collected. */
export function stateOf({ at: { node, family }, tunnel }: ExpectedDevice): 'up' | 'down' | 'missing' | undefined {
  if (!node.has('links')) return undefined;
  const link = node.link(tunnel.device);
  // A list without the loopback device is an excerpt.
  if (!link) return node.link('lo') && !routesOver(node, family, tunnel.device) ? 'missing' : undefined;
  return link.up ? 'up' : 'down';
}
