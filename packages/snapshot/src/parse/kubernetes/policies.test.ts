import { describe, expect, it } from 'vitest';
import { distinctWorkloads, trimPolicy, trimWorkloadOfController, trimWorkloadOfPod } from '../index.ts';

const spec = {
  serviceAccountName: 'shop',
  containers: [{ name: 'web', env: [{ name: 'KEY', value: 'hunter2' }], ports: [{ name: 'http', containerPort: 80 }] }],
};
const pod = (name, kind, owner, labels) => ({
  metadata: { namespace: 'shop', name, labels: { app: 'web', ...labels }, ownerReferences: [{ kind, name: owner }] },
  spec,
});
const template = { metadata: { labels: { app: 'web' } }, spec };

describe('a workload', () => {
  it('is the same from any pod of any revision, and from the Deployment', () => {
    const ofPods = ['7f67bdcfd5', '544f464745'].map((hash) =>
      trimWorkloadOfPod(pod(`web-${hash}-x7k2p`, 'ReplicaSet', `web-${hash}`, { 'pod-template-hash': hash })),
    );
    const deployment = { kind: 'Deployment', metadata: { namespace: 'shop', name: 'web' }, spec: { template } };
    expect(distinctWorkloads(ofPods)).toEqual([trimWorkloadOfController(deployment)]);
    expect(ofPods[0]).toEqual({
      namespace: 'shop',
      name: 'web',
      kind: 'Deployment',
      labels: { app: 'web' },
      varyingLabels: ['pod-template-hash'],
      ports: [{ name: 'http', protocol: 'tcp', port: 80 }],
      serviceAccount: 'shop',
    });
  });

  it("is a CronJob's, whichever run its pod belongs to", () => {
    const run = (job) => trimWorkloadOfPod(pod(`${job}-x7k2p`, 'Job', job, { 'job-name': job }));
    expect(distinctWorkloads([run('backup-29000000'), run('backup-29000060')])).toMatchObject([
      { kind: 'CronJob', name: 'backup' },
    ]);
  });

  it('has an entry for each sort of pod', () => {
    const member = (role) => trimWorkloadOfPod(pod(`db-${role}`, 'StatefulSet', 'db', { role }));
    expect(distinctWorkloads([member('replica'), member('primary'), member('replica')])).toHaveLength(2);
  });
});

describe('a policy', () => {
  it.each([
    ['networking.k8s.io/v1', 'networking.k8s.io'],
    ['crd.projectcalico.org/v1', 'projectcalico.org'],
    ['projectcalico.org/v3', 'projectcalico.org'],
    ['example.com/v1', undefined],
  ])('of %s is of the group %s', (apiVersion, group) => {
    expect(trimPolicy({ apiVersion, kind: 'NetworkPolicy', metadata: { name: 'a' } })?.group).toBe(group);
  });

  it('keeps no header that an HTTP rule matches on', () => {
    const ingress = [{ toPorts: [{ rules: { http: [{ headers: ['Authorization: hunter2'] }, {}] } }] }];
    const policy = trimPolicy({ kind: 'CiliumNetworkPolicy', metadata: { name: 'a' }, specs: [{ ingress }] });
    expect(policy?.spec).toEqual({
      specs: [{ ingress: [{ toPorts: [{ rules: { http: [{ omitted: true }, {}] } }] }] }],
    });
  });
});
