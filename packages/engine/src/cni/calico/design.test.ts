import { describe, expect, it } from 'vitest';
import { capture, EVERY_NODE } from '../../testing/index.ts';
import { overlayOf } from '../../testing/overlay.ts';
import { cniOf } from '../index.ts';

const NODE = capture('calico-ipip-ipvs').view().nodes[1]?.name;

describe('a pool for load balancers', () => {
  const pool = { kind: 'IPPool', name: 'balancers', spec: { cidr: '10.10.0.0/24', allowedUses: ['LoadBalancer'] } };

  it('is no part of the pod network', () => {
    const { podRanges } = cniOf(capture('calico-vxlan').view());
    const cni = cniOf(capture('calico-vxlan').addToCluster('cniResources', pool).view());
    expect(cni).toMatchObject({ mode: 'vxlan', bgp: false, routesPerPeer: true, podRanges });
    const steps = cni.fixes.encapsulate({ purpose: 'now', title: 'Do it', disruption: 'None.' }, false);
    expect(steps.flatMap(({ commands }) => commands).join()).not.toContain('balancers');
  });

  it('leaves a blocked tunnel a blocked tunnel', () => {
    const scenario = capture('calico-ipip-ipvs-protocol-blocked').addToCluster('cniResources', pool);
    expect(scenario.alarms().map(({ rule }) => rule)).toEqual(['tunnel-blocked']);
  });
});

describe('Calico without BGP, where the cloud routes pods', () => {
  const routedByCloud = () =>
    capture('calico-ipip-ipvs')
      .updateCluster('cniResources', ({ kind }) => kind === 'IPPool', { spec: { cidr: '10.233.64.0/18' } })
      .remove(EVERY_NODE, 'routes', ({ onlink }) => onlink);
  const installed = (spec) =>
    routedByCloud().addToCluster('cniResources', { kind: 'Installation', name: 'default', spec });
  const SETUPS = {
    'bgp: Disabled': () => installed({ calicoNetwork: { bgp: 'Disabled' } }),
    "another CNI's plugin": () => installed({ cni: { type: 'AzureVNET' } }),
    'CALICO_NETWORKING_BACKEND=none': () =>
      routedByCloud().updateCluster('pods', ({ name }) => name.startsWith('calico-node'), {
        containers: [{ name: 'calico-node', image: 'calico/node:v3.29.1', env: { CALICO_NETWORKING_BACKEND: 'none' } }],
      }),
  };

  it.each(Object.keys(SETUPS))('expects no routes and blames no session under %s', (setup) => {
    expect(SETUPS[setup]().diagnose().findings).toEqual([]);
    const cut = SETUPS[setup]().fail(overlayOf(NODE));
    expect(cut.alarms().map(({ rule }) => rule)).toEqual(['direct-route-dropped']);
  });

  it('still blames the session where BGP is on', () => {
    const cut = installed({ calicoNetwork: { bgp: 'Enabled' } }).fail(overlayOf(NODE));
    expect(cut.alarms().map(({ rule }) => rule)).toEqual(['bgp-session-down']);
  });
});
