import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { COMMAND } from '@podpath/alerts/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { describeWith, program } from '../support/requirements.ts';
import { MINUTE, openAlertsApi, openIncident, startScene } from './harness.ts';

async function startAlertmanager(port = 0) {
  const folder = mkdtempSync(join(tmpdir(), 'podpath-alertmanager-'));
  writeFileSync(join(folder, 'config.yml'), 'route: {receiver: nobody}\nreceivers: [{name: nobody}]\n');
  const flags = [
    '--config.file=config.yml',
    '--storage.path=.',
    '--cluster.listen-address=',
    `--web.listen-address=127.0.0.1:${port}`,
  ];
  const server = spawn(program('prometheus-alertmanager'), flags, { cwd: folder });
  const exited = once(server, 'exit');
  const stop = async () => {
    server.kill();
    await exited;
    rmSync(folder, { recursive: true, force: true });
  };
  onTestFinished(stop);

  let log = '';
  server.stderr.on('data', (chunk) => {
    log += chunk;
  });
  const address = /Listening on.*address=(127\.0\.0\.1:\d+)/;
  await vi.waitFor(() => expect(log).toMatch(address), 60_000);
  const url = `http://${log.match(address)[1]}`;
  return { url, stop, firing: async () => (await fetch(`${url}/api/v2/alerts`)).json() };
}

describeWith({ programs: ['prometheus-alertmanager'] }, 'a real Alertmanager', () => {
  it('shows the alert, gets it again after losing it, and then shows it resolved', async () => {
    const api = await openAlertsApi();
    onTestFinished(() => api.close());
    const scene = await startScene(api);
    const { url, firing, stop } = await startAlertmanager();
    await scene.ok('POST', '/v1/channels', { type: 'alertmanager', url });

    const hostile = '<script>$(reboot){{ .Labels }}';
    const cluster = await scene.addCluster('edge', { 'example.com/team': hostile });
    const incident = await openIncident(scene.ctx, cluster, { severity: 'warning', nodes: [hostile] });
    await scene.run();
    expect(await firing()).toMatchObject([
      {
        labels: { alertname: 'endpoint-unreachable', cluster: 'edge', label_example_com_team: hostile },
        annotations: { nodes: hostile, fix: expect.stringContaining(COMMAND) },
        generatorURL: `https://podpath.example/incidents/${incident.id}`,
      },
    ]);

    await incident.update({ severity: 'critical' });
    await scene.run();
    expect(await firing()).toMatchObject([{ labels: { severity: 'critical' } }]);

    await stop();
    await startAlertmanager(Number(new URL(url).port));
    expect(await firing()).toEqual([]);
    await scene.run(MINUTE);
    expect(await firing()).toMatchObject([{ labels: { incident: incident.id } }]);

    await incident.resolve();
    await scene.run();
    expect(await firing()).toEqual([]);
  });

  it('stops paging for a silenced alert without resolving it, and pages again when the silence is ended', async () => {
    const api = await openAlertsApi();
    onTestFinished(() => api.close());
    const scene = await startScene(api);
    const { url, firing } = await startAlertmanager();
    await scene.ok('POST', '/v1/channels', { type: 'alertmanager', url: `${url}/api/v2/alerts` });
    const incident = await scene.open();
    await scene.run();
    const states = async () => (await firing()).map(({ status }) => status.state);
    const silences = async () =>
      (await (await fetch(`${url}/api/v2/silences`)).json()).map(({ status }) => status.state);
    const silence = () => scene.ok('POST', '/v1/silences', { matchers: { clusters: ['prod'] }, durationSeconds: 7200 });

    const { id } = await silence();
    await scene.run();
    expect(await states()).toEqual(['suppressed']);
    await scene.run(MINUTE);
    expect([await states(), await silences()]).toEqual([['suppressed'], ['active']]);

    await scene.ok('DELETE', `/v1/silences/${id}`);
    await scene.run();
    expect(await states()).toEqual(['active']);

    await silence();
    await scene.run();
    await incident.resolve();
    await scene.run();
    expect([await states(), await silences()]).toEqual([[], ['expired', 'expired']]);
  });
});
