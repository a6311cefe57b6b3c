import type { ProbePlan } from '@podpath/snapshot/wire';
import { describe, expect, it } from 'vitest';
import { guardPlan, MAX_PEERS } from './guard.ts';

function planAimedAt(address: string): ProbePlan {
  const tunnel = { port: 8472, vni: 1, mac: '02:00:00:00:00:01', address };
  return {
    id: '1',
    key: 'k',
    peers: [{ node: 'b', podAddresses: [address], podPort: 9788, hostAddresses: [address], hostPort: 9787, tunnel }],
    tunnel: { sourceAddress: '10.244.0.0' },
    service: { addresses: [address], port: 9788 },
    dnsEndpoints: [{ address }],
    dnsEndpointsOnOtherPorts: [{ address, port: 5353 }],
  };
}

describe('the guard on plans', () => {
  it.each([
    '127.0.0.1',
    '0.0.0.0',
    '169.254.10.10',
    '224.0.0.1',
    '255.255.255.255',
    '::',
    '::1',
    'fe80::1',
    'fd00::1%eth0',
    'ff02::1',
    '::ffff:127.0.0.1',
    '::ffff:a9fe:a0a',
    'localhost',
    '-f',
    '0177.0.0.1',
  ])('refuses %s wherever it stands', (address) => {
    const { plan, refused } = guardPlan(planAimedAt(address), []);
    expect(JSON.stringify(plan)).not.toContain(JSON.stringify(address));
    expect(refused).toEqual([address]);
  });

  it('keeps ordinary addresses, unless they are outside the given ranges', () => {
    const plan = planAimedAt('198.51.100.7');
    expect(guardPlan(plan, []).plan).toEqual(plan);
    expect(guardPlan(plan, ['198.51.100.0/24']).plan).toEqual(plan);
    expect(guardPlan(plan, ['10.0.0.0/8']).refused).toEqual(['198.51.100.7']);
  });

  it('caps how much a plan can ask for', () => {
    const plan = planAimedAt('10.0.0.1');
    const hostAddresses = Array.from({ length: 200 }, (_, index) => `10.0.1.${index}`);
    plan.peers = Array.from({ length: 500 }, (_, index) => ({ ...plan.peers[0], node: `n${index}`, hostAddresses }));
    const { peers } = guardPlan(plan, []).plan;
    expect(peers).toHaveLength(MAX_PEERS);
    expect(peers[0].hostAddresses).toHaveLength(4);
  });
});
