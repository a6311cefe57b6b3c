// `podpath check` against the first founding incident: two nodes behind 1:1 NAT, with the overlay and DNS dead.
import { join } from 'node:path';
import { VERSION } from '@podpath/snapshot/wire';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { describeWith } from '../../support/requirements.ts';
import { ECHO_PORT } from '../cluster/addons.ts';
import { applyFix } from '../fixes.ts';
import { failingTraffic, INTERNET_ADDRESS, KUBECONFIG, multicloud, waitFor, waitForTraffic } from '../index.ts';
import { SCRATCH } from '../sandbox/namespace.ts';
import { RealCluster } from './cluster.ts';
import { REPORTER_REPOSITORY, ROOT, reporterImage } from './images/build.ts';
import { labOfSuite, NEEDS_REAL_NODES } from './story.ts';

const PODPATH = [process.execPath, join(ROOT, 'dist/podpath.js')];
const CHECK = [...PODPATH, 'check', '--image', `${REPORTER_REPOSITORY}:${VERSION}`];
const causesOf = ({ findings }) => findings.map(({ rule, nodes, confidence }) => `${rule}: ${nodes} (${confidence})`);

describeWith(NEEDS_REAL_NODES, 'podpath check on real nodes', () => {
  let cluster: RealCluster;
  const lab = labOfSuite(() => cluster);
  const env = { KUBECONFIG };
  const run = (command) => cluster.network.internet.attempt(command, { env });

  async function check(...flags) {
    const startedAt = Date.now();
    const { code, stdout, stderr } = await run([...CHECK, '--yes', '--json', ...flags]);
    console.log(`${stderr}The check took ${Math.round((Date.now() - startedAt) / 1000)} s in all.`);
    return { code, stderr, diagnosis: JSON.parse(stdout) };
  }

  const startCheck = () => cluster.network.internet.start('check', [...CHECK, '--yes'], { env, ready: /Waiting for/ });

  async function leftovers() {
    const objects = await cluster.kubectl(['get', 'namespaces,pods,services,clusterroles', '-A', '-o', 'name']);
    const onNodes = await Promise.all(
      cluster.nodes.map(({ host }) =>
        host.sh('ls -A /run/podpath-check 2>/dev/null || true; pgrep -af "[r]eporter.js" || true'),
      ),
    );
    return [...objects.split('\n').filter((name) => name.includes('podpath')), ...onNodes.filter(Boolean)];
  }

  beforeAll(async () => {
    cluster = await RealCluster.start(lab, { lans: multicloud.lans, nodes: multicloud.nodes }, [reporterImage()]);
    // As in the incident, nothing reaches the two nodes' private addresses. So `kubectl logs` and `exec` fail there.
    await cluster.network.internet.ip(`route del ${multicloud.lans.vps.cidr}`);
  });

  it('creates nothing without consent, or without the rights, which it lists', async () => {
    await cluster.kubectl(['create', 'serviceaccount', 'viewer']);
    await cluster.kubectl([
      'create',
      'clusterrolebinding',
      'viewer',
      '--clusterrole=view',
      '--serviceaccount=default:viewer',
    ]);
    const token = (await cluster.kubectl(['create', 'token', 'viewer'])).trim();
    await cluster.network.internet.write(`${SCRATCH}/viewer`, cluster.kube.kubeconfig(token));

    const unasked = await run(CHECK);
    const viewer = await run([...CHECK, '--yes', '--kubeconfig', `${SCRATCH}/viewer`]);

    expect(unasked).toMatchObject({ code: 2, stderr: expect.stringMatching(/In context lab .*add --yes/s) });
    expect(viewer.code).toBe(2);
    expect(viewer.stderr).toContain('create, delete namespaces, in the whole cluster');
    expect(viewer.stderr).toContain('create rolebindings.rbac.authorization.k8s.io, in a new namespace');
    expect(await leftovers()).toEqual([]);
  });

  it('names the cause and a fix that works, and saves a capture that says the same', async () => {
    expect(await failingTraffic(cluster)).toContain('online-01: pod vps-001');

    const { code, diagnosis } = await check('--save', `${SCRATCH}/saved`);

    expect(code).toBe(1);
    expect.soft(causesOf(diagnosis)).toEqual(['endpoint-unreachable: vps-001,vps-002 (confirmed)']);
    expect(diagnosis.notChecked[0].what).toBe('the outside');
    expect(await leftovers()).toEqual([]);
    const saved = await run([...PODPATH, 'diagnose', `${SCRATCH}/saved`, '--json']);
    expect.soft(causesOf(JSON.parse(saved.stdout))).toEqual(causesOf(diagnosis));

    await applyFix(cluster, diagnosis.findings[0]);
    await waitForTraffic(cluster);
  });

  it('tidies up after Ctrl-C', async () => {
    const running = await startCheck();

    running.signal('SIGINT');

    expect(await running.exited).toBe(2);
    expect(running.output).toContain('the check was interrupted');
    // A reporter that was still starting misses its SIGTERM and is killed, so it cannot remove its socket from /run.
    expect((await leftovers()).filter((left) => left !== 'probe.sock\n')).toEqual([]);
  });

  it('clears what a killed check left, and calls a healthy cluster healthy', async () => {
    const killed = await startCheck();
    await waitFor('the probes to start', () => killed.output.includes('Probing'), cluster.patienceMs);
    await killed.stop('SIGKILL');
    const deadlines = ['get', 'pods', '-A', '-o', 'jsonpath={.items[*].spec.activeDeadlineSeconds}'];
    expect((await cluster.kubectl(deadlines)).trim().split(' ')).toEqual(Array(6).fill('300'));

    const { code, stderr, diagnosis } = await check('--egress', `${INTERNET_ADDRESS}:${ECHO_PORT}`);

    expect(stderr).toMatch(/from\s+an\s+earlier\s+check/);
    expect([code, diagnosis.status, causesOf(diagnosis)]).toEqual([0, 'healthy', []]);
    expect(await leftovers()).toEqual([]);
  });

  it('names a node that it cannot hear from, and leaves nothing though its kubelet is gone', async () => {
    // Once a node is NotReady its DNS pods leave the Service, and with them DNS itself might really fail.
    const dnsPods = await cluster.kubectl(['get', 'pods', '-A', '-l', 'k8s-app=kube-dns', '-o', 'wide']);
    const frozen = cluster.nodes.findLast(({ name }) => !dnsPods.includes(name));
    const kubelet = frozen.host.processes.findLast(({ name }) => name.endsWith('/kubelet'));
    kubelet.signal('SIGSTOP');
    // The nsenter above it stops too, and would never reap it when the lab closes.
    onTestFinished(() => void kubelet.signal('SIGCONT'));

    const { code, diagnosis } = await check();

    expect([code, diagnosis.status], JSON.stringify(diagnosis.findings)).toEqual([2, 'unknown']);
    expect(diagnosis.notChecked[0]).toMatchObject({ what: 'nodes not heard from', nodes: [frozen.name] });
    expect(await leftovers()).toEqual([]);
  });
});
