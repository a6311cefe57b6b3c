import { describe, expect, it } from 'vitest';
import { ApiError } from './api.ts';
import { collectCluster } from './facts.ts';
import { podWorkloadOf, Workloads } from './workloads.ts';

const HOUR = 3_600_000;
const container = { name: 'main', ports: [{ containerPort: 80 }], env: [{ name: 'PASSWORD', value: 'hunter2' }] };

function pod(name, owner?, labels = {}, spec = {}) {
  const [kind, ownerName] = owner?.split('/') ?? [];
  const ownerReferences = owner && [{ kind, name: ownerName, controller: true }];
  return { metadata: { namespace: 'shop', name, labels, ownerReferences }, spec: { containers: [container], ...spec } };
}

/** Each state that the fact goes through, as the rounds of pods replace each other an hour apart. */
function statesThrough(rounds, templates = []) {
  const workloads = new Workloads();
  const states = rounds.map((pods, hour) => workloads.update(pods.map(podWorkloadOf), templates, hour * HOUR));
  return states.filter((state, index) => JSON.stringify(state) !== JSON.stringify(states[index - 1]));
}

const withPauses = (podOf) => Array.from({ length: 60 }, (_, run) => (run % 2 ? [] : [podOf(run)]));
const template = (kind, name) => ({ namespace: 'shop', name, kind, labels: {}, serviceAccount: 'default' });
const ENDS = { restartPolicy: 'Never' };

describe('the workloads', () => {
  it.each([
    [
      'web',
      [template('Deployment', 'web')],
      (run) => pod(`web-5d4f8c7b9-${run}`, 'ReplicaSet/web-5d4f8c7b9', { injected: 'yes' }),
    ],
    [
      'backup',
      [template('CronJob', 'backup')],
      (run) => pod(`p${run}`, `Job/backup-${29000000 + run}`, { 'job-name': `${run}` }, ENDS),
    ],
    ['migrate', [], (run) => pod(`p${run}`, `Job/migrate-${run}-x7k2p`, { 'job-name': `${run}` }, ENDS)],
    ['build', [], (run) => pod(`p${run}`, `Workflow/build-${run}`, {}, ENDS)],
    ['runner', [], (run) => pod(`runner-ab${100 + run}`, undefined, {}, ENDS)],
  ])('stay the same while pods of %s come and go', (name, templates, podOf) => {
    expect(statesThrough(withPauses(podOf), templates)).toMatchObject([[{ name }]]);
  });

  it('give up the value of a label that names each run, and then stay the same', () => {
    const states = statesThrough(withPauses((run) => pod(`p${run}`, `Job/etl-${run}`, { app: 'etl', run: `${run}` })));
    expect(states).toHaveLength(5);
    expect(states.at(-1)).toMatchObject([{ name: 'etl', labels: { app: 'etl' }, varyingLabels: ['run'] }]);
  });

  it('follow a change of labels, and keep sorts of pods apart', () => {
    const as = (...roles) => roles.map((role, index) => pod(`db-${index}`, 'StatefulSet/db', { role }));
    const states = statesThrough([as('primary', 'replica', 'replica'), as('replica', 'primary'), as('primary')]);
    expect(states.map((state) => state.map(({ labels }) => labels.role))).toEqual([
      ['primary', 'replica'],
      ['primary'],
    ]);
  });

  it('lose a deleted controller and a deleted pod at once, and a job after eight days', () => {
    const workloads = new Workloads();
    const pods = [pod('a', 'ReplicaSet/web-5d4f8c7b9'), pod('db-1'), pod('b', 'Job/once')].map(podWorkloadOf);
    const namesAt = (hours, ...now) => workloads.update(...now, hours * HOUR).map(({ name }) => name);
    expect(namesAt(0, pods, [template('Deployment', 'web')])).toEqual(['db-1', 'once', 'web']);
    expect(namesAt(0, [], [])).toEqual(['once']);
    expect(namesAt(200, [], [])).toEqual([]);
  });
});

describe('what policies are judged from', () => {
  const LISTS = {
    '/api/v1/pods': [pod('web-5d4f8c7b9-x7k2p', 'ReplicaSet/web-5d4f8c7b9', { app: 'web' })],
    '/api/v1/namespaces': [{ metadata: { name: 'shop' } }],
    '/apis/networking.k8s.io/v1/networkpolicies': [{ metadata: { namespace: 'shop', name: 'deny' }, spec: {} }],
    '/apis/crd.projectcalico.org/v1/networkpolicies': [{ metadata: { namespace: 'shop', name: 'own' }, spec: {} }],
    '/apis/apps/v1/deployments': [{ metadata: { namespace: 'shop', name: 'idle' }, spec: { template: pod('') } }],
  };

  async function collect(env, refused = '') {
    const asked = [];
    const get = async (url) => {
      const [path] = url.split('?');
      asked.push(path);
      if (path === refused) throw new ApiError(403, 'forbidden');
      if (!LISTS[path]) throw new ApiError(404, 'not found');
      return { metadata: {}, items: LISTS[path] };
    };
    return { facts: await collectCluster({ get }, env), asked };
  }

  it('is collected where most CRDs are absent, without any environment', async () => {
    const { facts } = await collect({});
    expect(facts).toMatchObject({
      namespaces: [{ name: 'shop' }],
      policies: [{ group: 'networking.k8s.io' }, { group: 'projectcalico.org', kind: 'NetworkPolicy' }],
      workloads: [{ name: 'idle' }, { name: 'web', kind: 'Deployment', labels: { app: 'web' } }],
      pods: [],
    });
    expect(JSON.stringify(facts)).not.toContain('hunter2');
  });

  it('is not collected if one dialect is refused, since the rest would mislead', async () => {
    const { facts } = await collect({}, '/apis/cilium.io/v2/ciliumnetworkpolicies');
    expect(facts.policies).toEqual({ notCollected: expect.stringContaining('403') });
  });

  it('is neither asked for nor sent when it is turned off', async () => {
    const { facts, asked } = await collect({ PODPATH_POLICIES: 'false' });
    const off = { notCollected: expect.stringContaining('policies.enabled') };
    expect(facts).toMatchObject({ namespaces: off, policies: off, workloads: off });
    expect(asked.join()).not.toMatch(/policies|deployments/);
  });
});
