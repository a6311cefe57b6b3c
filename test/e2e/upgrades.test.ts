import { afterAll, beforeAll, expect, it } from 'vitest';
import { startReceiver } from '../support/receiver.ts';
import { describeInBothModes, runPodpath, type Service, startService } from '../support/service.ts';
import { addCluster, captureFolder, eventually, newOrg } from './support.ts';

const ago = (minutes: number) => new Date(Date.now() - minutes * 60_000).toISOString();
const MAC_CHANGE = /flannel\.1 on prod-3: MAC changed from [0-9a-f:]{17} to [0-9a-f:]{17}/;

describeInBothModes('history', (mode) => {
  let service: Service;
  let receiver: Awaited<ReturnType<typeof startReceiver>>;
  beforeAll(async () => {
    [service, receiver] = await Promise.all([startService(mode), startReceiver()]);
  });
  afterAll(async () => {
    receiver?.close();
    await service?.close();
  });

  it('clears the kubelet upgrade, blames the OS upgrade, and stops the rollout', async () => {
    const { call, key } = await newOrg(service);
    for (const type of ['webhook', 'slack'])
      await call('POST', '/v1/channels', { type, url: `${receiver.url}/${type}` });
    const { token } = await addCluster(service, call, 'prod');
    const env = { PODPATH_URL: service.url, PODPATH_TOKEN: token, PODPATH_KEY: key };
    const podpath = (...args: string[]) => runPodpath(args, { env });
    const gate = (...args: string[]) => podpath('gate', '--cluster', 'prod', '--since', '3h', ...args);
    const get = async (path: string) => (await call('GET', `/v1/clusters/prod/${path}`)).body;

    await podpath('push', captureFolder('upgrade-os-1-before'), '--at', ago(120));
    await podpath('push', captureFolder('upgrade-os-2-clean'), '--at', ago(60));
    expect(await gate()).toMatchObject({ code: 0, output: expect.stringContaining('clean: ') });
    await podpath('push', captureFolder('upgrade-os-3-regressed'));
    expect(await gate('--wait', '1m')).toMatchObject({ code: 1, output: expect.stringContaining('vtep-mac-mismatch') });

    const upgrades = JSON.parse((await podpath('upgrades', '--cluster', 'prod', '--json')).output);
    expect(upgrades).toMatchObject([
      {
        verdict: 'regressed',
        nodes: ['prod-3', 'prod-4'],
        changes: [
          { component: 'kernel', from: '5.4.0-200-generic', to: '5.15.0-130-generic' },
          { component: 'os', from: 'Ubuntu 20.04.6 LTS', to: 'Ubuntu 22.04.5 LTS' },
        ],
      },
      {
        verdict: 'clean',
        changes: [{ component: 'kubelet', from: 'v1.31.4+k3s1', to: 'v1.31.5+k3s1' }],
        incidents: [],
      },
    ]);
    expect((await get(`health?at=${ago(30)}`)).status).toBe('healthy');
    expect((await podpath('diff', '--cluster', 'prod', '--from', '30m')).output).toMatch(MAC_CHANGE);

    await eventually(() => expect(receiver.messages('/webhook')).toMatchObject([{ type: 'incident.opened' }]));
    const { incident } = receiver.messages('/webhook')[0].data;
    expect(incident.upgrade).toEqual({ ...upgrades[0], incidents: [incident.id] });
    expect(incident.changes.map(({ text }) => text).join()).toMatch(MAC_CHANGE);
    await eventually(() => expect(JSON.stringify(receiver.messages('/slack'))).toContain('Ubuntu 22.04.5 LTS'));

    expect((await get('changes?fact=health')).data.map(({ status }) => status)).toEqual(['broken', 'healthy']);
    const { id } = (await call('POST', '/v1/clusters/prod/replays', {})).body;
    await eventually(async () =>
      expect((await get(`replays/${id}`)).findings).toMatchObject([{ rule: 'vtep-mac-mismatch' }]),
    );
    expect(service.logs()).not.toContain('"level":"error"');
  });
});
