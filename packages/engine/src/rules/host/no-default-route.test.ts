import { describe, expect, it } from 'vitest';
import { capture, commandsOf } from '../../testing/index.ts';

const ID = 'no-default-route';
const stranded = () =>
  capture('host-gw')
    .remove('pi-2', 'routes', (route) => route.destination === '0.0.0.0/0')
    .fail({ from: 'pi-2', kind: ['host-service', 'egress'] });

describe(ID, () => {
  it('offers the gateway that its neighbours use', () => {
    expect(stranded().verdicts()).toEqual(['no-default-route: pi-2']);
    expect(commandsOf(stranded().finding(ID), 'now')).toBe('ip -4 route replace default via 192.168.100.1 dev eth0');
  });

  it('is only a risk while nothing fails for it', () => {
    expect(stranded().pass({}).verdicts()).toEqual([]);
  });

  it('spares a table that was cut down to the pod routes', () => {
    expect(
      stranded()
        .remove('pi-2', 'routes', (route) => !route.destination.startsWith('10.42.'))
        .finding(ID),
    ).toBeUndefined();
  });

  it('says nothing without the routes', () => {
    expect(stranded().drop('pi-2', 'routes').finding(ID)).toBeUndefined();
  });

  it("explains the pods' loss only while the host has no route to their gateway", () => {
    const cluster = () => capture('calico-no-default-route-edited');
    const routed = cluster().add('node2', 'routes', { destination: '169.254.0.0/16', device: 'ens192' });

    expect(cluster().withoutProbes({ from: 'node2' }).verdicts()).toEqual(['no-default-route: node2']);
    expect(JSON.stringify(routed.finding(ID))).not.toContain('ARP');
  });
});
