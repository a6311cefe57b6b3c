import { describe, expect, it } from 'vitest';
import { capture, commandsOf, cutOff, EVERY_NODE } from '../../testing/index.ts';

const ID = 'cidr-overlap';
const overlapping = () => capture('cilium-cidr-overlap-pasted');

describe(ID, () => {
  it('routes a covered resolver to the gateway again', () => {
    expect(commandsOf(overlapping().finding(ID), 'now').split('\n')).toEqual([
      'ip route add 10.0.2.53 via 10.30.4.1 dev ens3',
      'iptables -t nat -I POSTROUTING -d 10.0.2.53 -j MASQUERADE',
    ]);
  });

  it("fires for a pod range that covers the nodes' gateway", () => {
    const cluster = capture('host-gw').update('pi-2', 'routes', (route) => route.destination === '0.0.0.0/0', {
      gateway: '10.42.2.254',
    });

    expect(cutOff(cluster, 'pi-2').verdicts()).toEqual(['cidr-overlap: pi-2']);
  });

  it('is only a risk while names resolve', () => {
    expect(overlapping().pass({}).finding(ID).severity).toBe('info');
  });

  it("spares a wide pool, and a host that uses the cluster's DNS", () => {
    expect(
      overlapping()
        .set(EVERY_NODE, 'resolver', [{ nameservers: ['10.0.9.53'], search: [] }])
        .finding(ID),
    ).toBeUndefined();
    expect(
      capture('host-gw')
        .set(EVERY_NODE, 'resolver', [{ nameservers: ['10.43.0.10'], search: [] }])
        .finding(ID),
    ).toBeUndefined();
  });

  it('says nothing without the resolvers', () => {
    expect(overlapping().drop(EVERY_NODE, 'resolver').finding(ID)).toBeUndefined();
  });
});
