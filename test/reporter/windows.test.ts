import { join } from 'node:path';
import { readCapture, stateOfCapture } from '@podpath/snapshot/capture';
import { chunkFacts } from '@podpath/snapshot/wire';
import { expect, it } from 'vitest';
import { Collector } from '../../services/reporter/src/collect/collector.ts';
import { windows } from '../../services/reporter/src/collect/windows.ts';
import { describeWith, program } from '../support/requirements.ts';

const CAPTURE = join(import.meta.dirname, '../incidents/captures/windows');

async function collect(overrides = '') {
  const standIns = `$capture = '${CAPTURE}/nodes/win-1'; . '${import.meta.dirname}/hns-stand-ins.ps1'; ${overrides};`;
  const offline = ['POWERSHELL_TELEMETRY_OPTOUT=1', 'POWERSHELL_UPDATECHECK=Off'];
  const shell = ['env', ...offline, program('pwsh'), '-NoProfile', '-NonInteractive', '-Command', standIns] as const;
  const collector = new Collector(await windows(CAPTURE, shell));
  return { facts: await collector.collect('all'), addresses: collector.hostAddresses };
}

describeWith({ programs: ['pwsh'] }, "the Windows reporter's scripts", () => {
  it('read HNS as a capture of it is read, and the addresses and routes', async () => {
    const { facts, addresses } = await collect();
    const captured = stateOfCapture(readCapture(CAPTURE), 0).nodes.get('win-1')?.facts;
    const { hnsEndpoints, hnsLoadBalancers } = chunkFacts(facts);
    expect(captured).toMatchObject({ hnsEndpoints, hnsLoadBalancers });
    expect(facts.hnsNetworks).toEqual(expect.arrayContaining(captured.hnsNetworks.chunks[0].entries));
    expect(facts.host).toMatchObject([{ os: 'windows', bootId: '17' }]);
    expect(facts.links).toContainEqual({ name: 'vEthernet (Ethernet)', up: true, state: 'UP', mtu: 1500 });
    expect(facts.routes).toEqual([
      { destination: '0.0.0.0/0', gateway: '10.0.0.1', device: 'vEthernet (Ethernet)', metric: 256 },
      { destination: '10.0.0.0/24', device: 'vEthernet (Ethernet)', metric: 256 },
    ]);
    expect(facts.routes6).toHaveLength(1);
    expect(addresses).toEqual(['10.0.0.6']);
  });

  it('tell an empty answer from a command that failed', async () => {
    const { facts } = await collect(
      "function Get-HnsPolicyList {}; function Get-HnsEndpoint { throw 'HNS is not running' }",
    );
    expect(facts.hnsLoadBalancers).toEqual([]);
    expect(facts.hnsEndpoints).toEqual({ notCollected: 'HNS is not running' });
  });
});
