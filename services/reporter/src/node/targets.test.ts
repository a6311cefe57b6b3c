import { expect, it } from 'vitest';
import { planTargets } from './targets.ts';

it('asks each DNS pod on its own port, and the resolver on port 53', () => {
  const planned = planTargets({
    node: 'a',
    options: { skipped: [], upstreamName: '', egress: { port: 443 } },
    hostAddresses: [],
    pod: {
      addresses: ['10.244.0.2'],
      gateways: [],
      facts: { podResolver: [{ nameservers: ['10.96.0.10'], search: [] }] },
    },
    plan: {
      peers: [],
      dnsEndpoints: [{ address: '10.244.1.2' }],
      dnsEndpointsOnOtherPorts: [{ address: '10.244.2.2', port: 5353 }],
    },
  });
  expect(planned.map(({ target }) => `${target.kind} ${target.address}:${target.port}`)).toEqual([
    'dns 10.96.0.10:53',
    'dns-direct 10.244.1.2:53',
    'dns-direct 10.244.2.2:5353',
  ]);
});
