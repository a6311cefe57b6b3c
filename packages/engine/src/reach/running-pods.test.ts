import { expect, it } from 'vitest';
import { underCilium } from '../testing/policies.ts';
import { addressParty, runningPodParty } from './index.ts';

const LONG = 'a-deployment-with-a-name-so-long-that-its-pods-are-cut';
const workload = (kind, name) => ({ namespace: 'ns', name, kind, labels: {}, serviceAccount: 'default' });
const endpoints = [{ address: '10.244.1.77', ready: true, node: 'node-2', pod: 'db-1' }];
const view = underCilium()
  .addToCluster(
    'workloads',
    workload('Deployment', 'web'),
    workload('Deployment', 'web-v2'),
    workload('Deployment', LONG),
  )
  .addToCluster('workloads', workload('StatefulSet', 'db'), workload('DaemonSet', 'logs'))
  .addToCluster('workloads', workload('CronJob', 'backup'), workload('Job', 'migrate'))
  .addToCluster('endpointSlices', { namespace: 'ns', name: 'db-x', service: 'db', ports: [], endpoints })
  .view();

it.each([
  ['web-7f67bdcfd5-dpqwc', 'ns/web'],
  ['web-v2-7f67bdcfd5-dpqwc', 'ns/web-v2'],
  [`${LONG}-7f6dpqwc`, `ns/${LONG}`],
  ['db-0', 'ns/db'],
  ['logs-dpqwc', 'ns/logs'],
  ['backup-29000000-dpqwc', 'ns/backup'],
  ['migrate-20300101-dpqwc', 'ns/migrate'],
  ['web-admin', undefined],
  ['web-3', undefined],
])('finds the workload of the pod %s', (pod, name) => {
  expect(runningPodParty(view, `ns/${pod}`)?.name).toBe(name);
});

it("finds a pod's address, and an address's pod, through a service's endpoints", () => {
  const end = { kind: 'pod', node: 'node-2', addresses: ['10.244.1.77'] };
  expect(runningPodParty(view, 'ns/db-1')?.ends).toMatchObject([end]);
  expect(addressParty(view, '10.244.1.77')).toMatchObject({ ends: [end], workloads: [{ name: 'db' }] });
});
