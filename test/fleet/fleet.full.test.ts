import { afterAll, beforeAll, expect, it } from 'vitest';
import { describeWith } from '../support/requirements.ts';
import { NEEDS_POSTGRES, type Service, startService } from '../support/service.ts';
import { FAULTS, Fleet, type SimulatedCluster } from './index.ts';

const PATIENTLY = { timeout: 90_000, interval: 250 };

describeWith(NEEDS_POSTGRES, 'the fleet simulator', () => {
  const acknowledged = [];
  let service: Service;
  let fleet: Fleet;
  let cluster: SimulatedCluster;

  async function health() {
    const { status, findings } = (await service.call('GET', `/v1/clusters/${cluster.id}/health`)).body;
    return [status, ...findings.map(({ rule, nodes }) => `${rule}: ${nodes}`)];
  }

  beforeAll(async () => {
    service = await startService('postgres');
    fleet = new Fleet({ urls: [service.url], call: service.call, onAcknowledged: (one) => acknowledged.push(one) });
    cluster = await fleet.addCluster(20);
    await fleet.settle();
    fleet.start({ churn: 0 });
  });

  afterAll(async () => {
    await fleet?.stop();
    await service?.close();
  });

  it('is healthy, with every fact collected', async () => {
    const diagnosis = async () => (await service.call('GET', `/v1/clusters/${cluster.id}/health`)).body;
    await expect
      .poll(diagnosis, PATIENTLY)
      .toMatchObject({ status: 'healthy', findings: [], notChecked: [{ what: 'probes: load-balancer' }] });
  });

  it.each(FAULTS)('has a fault that reads as %s', async (fault) => {
    const node = 2 + FAULTS.indexOf(fault);
    const { name } = cluster.inject(node, fault);
    await expect.poll(health, PATIENTLY).toEqual(['broken', `${fault}: ${name}`]);
    cluster.repair(node);
    await expect.poll(health, PATIENTLY).toEqual(['healthy']);
  });

  it('upgrades nodes and adds them', async () => {
    cluster.upgrade([5, 6], { kernel: '6.8.0-52-generic' });
    const { machine } = cluster.join();
    await fleet.settle();
    const nodeOf = async (name) => (await service.call('GET', `/v1/clusters/${cluster.id}/nodes/${name}`)).body;
    expect(JSON.stringify(await nodeOf(cluster.model.machine(5).name))).toContain('6.8.0-52-generic');
    expect(await nodeOf(machine.name)).toMatchObject({ name: machine.name });
  });

  it('keeps its changes through an outage', async () => {
    await service.stop('SIGKILL');
    const { name } = cluster.change(7);
    cluster.change(7);
    await expect.poll(() => fleet.traffic.statuses[0], PATIENTLY).toBeGreaterThan(0);
    acknowledged.length = 0;
    await service.start();
    await fleet.settle();
    expect(acknowledged.filter(({ node, change }) => node === name && change.facts.sysctls)).toHaveLength(2);
  });
});
