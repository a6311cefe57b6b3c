import { it } from 'vitest';
import * as faults from './faults/index.ts';
import { dualStack, oneLan, overVpn, serverBehindNat, vagrant } from './index.ts';
import { describeCluster, itNamesAndFixes, play } from './story.ts';

const ALL = ['node-1', 'node-2', 'node-3'] as const;

describeCluster(
  'dual stack with flannel host-gw, and kube-proxy on nftables',
  dualStack(3, { cni: 'flannel-host-gw', kubeProxy: 'nftables' }),
  (stage) =>
    itNamesAndFixes(
      stage,
      faults.ipv6ForwardingSwitchedOff('node-2'),
      faults.statefulFilterInFabric('node-3'),
      faults.sourceCheckTurnedOn([...ALL]),
    ),
);

describeCluster("flannel's WireGuard", oneLan(3, { cni: 'flannel-wireguard' }), (stage) =>
  itNamesAndFixes(stage, faults.forwardingSwitchedOff('node-2')),
);

describeCluster('Calico with BGP', oneLan(3, { cni: 'calico-bgp' }), (stage) =>
  itNamesAndFixes(stage, faults.securityGroupBlocksBgp('node-3')),
);

describeCluster('Calico with VXLAN, under Vagrant', vagrant(3, { cni: 'calico-vxlan' }), (stage) => {
  const fault = faults.everyNodePicksItsNatInterface([...ALL]);
  it(`${fault.rule}: ${fault.story}`, () => play(stage, fault));
});

describeCluster(
  'kubeadm with flannel, under Vagrant',
  vagrant(3, { flannelArgs: ['--iface=eth1'], apiServerOnNode: true }),
  (stage) => itNamesAndFixes(stage, faults.apiServerAdvertisesItsNatInterface('node-1')),
);

describeCluster('k3s with its server behind NAT', serverBehindNat(3), (stage) =>
  itNamesAndFixes(stage, faults.natStopsHairpinning('node-1')),
);

describeCluster("k3s over the operator's WireGuard", overVpn(3), (stage) =>
  itNamesAndFixes(stage, faults.allowedIpsMistyped('node-2', 'node-3'), faults.tunnelDeviceDown('node-3')),
);
