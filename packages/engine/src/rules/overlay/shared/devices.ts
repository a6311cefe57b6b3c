// The tunnel devices that nodes should have, and their state.

import { type Attachment, type Cni, routesOver, type Tunnel, tunnelBetween } from '../../../cni/index.ts';
import { notedWith } from '../../../view/index.ts';

export interface ExpectedDevice {
  at: Attachment;
  tunnel: Tunnel;
  /** Whether traffic to a peer passes through it. */
  carries(peer: Attachment): boolean;
}

/** Each tunnel device of a Linux node, with the peers whose traffic needs it. */
function expectedDevices(cni: Cni, at: Attachment): ExpectedDevice[] {
  return [at.tunnel, at.encryption].flatMap((tunnel) =>
    tunnel && !tunnel.devicePerPeer && at.node.os === 'linux'
      ? [{ at, tunnel, carries: (peer: Attachment) => tunnelBetween(cni, at, peer) === tunnel }]
      : [],
  );
}

/** Gives the devices of all nodes that pass a test. The test may read what a `noted` function of an attachment may. */
export function devicesWhere(test: (cni: Cni, device: ExpectedDevice) => boolean): (cni: Cni) => ExpectedDevice[] {
  const remember = notedWith<boolean>();
  return (cni) => {
    const passing = (at: Attachment): ExpectedDevice[] => expectedDevices(cni, at).filter((one) => test(cni, one));
    return cni.attachments.filter((at) => remember(at, cni.settings, () => passing(at).length > 0)).flatMap(passing);
  };
}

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
