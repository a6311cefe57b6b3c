// Real worker processes on Postgres and Redis. The test writes incidents itself, in place of the evaluation.
import { startReceiver } from '@podpath/alerts/testing';
import { createCluster, createOrg, openStore, type Store, systemContext } from '@podpath/store';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { eventually } from '../e2e/support.ts';
import { describeWith, FULL } from '../support/requirements.ts';
import { clientOf, launchPodpath, NEEDS_POSTGRES, type Service, startService } from '../support/service.ts';
import { openIncident } from './harness.ts';

describeWith(NEEDS_POSTGRES, 'notify workers', () => {
  let service: Service;
  let store: Store;
  beforeAll(async () => {
    service = await startService('postgres');
    store = await openStore({ databaseUrl: service.postgres.url });
  });
  afterAll(async () => {
    await store?.close();
    await service?.close();
  });

  async function startOrg() {
    const database = { db: store.db, now: Date.now };
    const { org, key } = await createOrg(database, 'test');
    const ctx = systemContext(database, org.id);
    const call = clientOf(service.url, key);
    return {
      call,
      async addWebhook() {
        const receiver = await startReceiver();
        onTestFinished(() => receiver.close());
        await call('POST', '/v1/channels', { type: 'webhook', url: receiver.url });
        return receiver;
      },
      async breakAndMend(name) {
        const { cluster } = await createCluster(ctx, { name, labels: {} });
        await (await openIncident(ctx, cluster)).resolve();
      },
    };
  }

  async function addWorker() {
    const worker = launchPodpath(['worker'], { env: service.env });
    onTestFinished(() => worker.stop('SIGKILL'));
    await worker.waitForOutput(/worker is running/);
  }

  const types = (requests) => requests.map(({ json }) => json.type);
  const BOTH = ['incident.opened', 'incident.resolved'];

  it('deliver the opening and the resolution, in order, to a receiver that was down across a restart', async () => {
    const org = await startOrg();
    const down = await org.addWebhook();
    await down.close();
    await org.breakAndMend('prod');
    await eventually(async () => {
      const { data } = (await org.call('GET', '/v1/deliveries')).body;
      expect(data.flatMap(({ attempts }) => attempts)[0].error).toContain('ECONNREFUSED');
    });

    await service.stop();
    await service.start();
    const back = await startReceiver(down.port);
    onTestFinished(() => back.close());
    await eventually(() => expect(types(back.requests)).toEqual(BOTH));
  });

  it('share the work, and send each message once and in order while another receiver hangs', async () => {
    await Promise.all([addWorker(), addWorker()]);
    const org = await startOrg();
    const [hanging, ...receivers] = await Promise.all([1, 2, 3].map(() => org.addWebhook()));
    hanging.respond = () => {};
    const clusters = Array.from({ length: 40 }, (_, index) => `edge-${index}`);
    await Promise.all(clusters.map((name) => org.breakAndMend(name)));

    await eventually(async () => {
      const { data } = (await org.call('GET', '/v1/deliveries?status=delivered&limit=200')).body;
      expect(data).toHaveLength(160);
    });
    for (const { requests } of receivers) {
      const told = clusters.map((name) => types(requests.filter(({ json }) => json.data.cluster.name === name)));
      expect(told).toEqual(clusters.map(() => BOTH));
    }
  });

  if (FULL) {
    it('repeat, under the same id, what a worker was sending when it was killed', async () => {
      const org = await startOrg();
      const receiver = await org.addWebhook();
      receiver.respond = () => {};
      await org.breakAndMend('prod');
      await eventually(() => expect(receiver.requests).toHaveLength(1));
      await service.processes[1].stop('SIGKILL');
      receiver.recover();
      await addWorker();

      await eventually(() => expect(types(receiver.requests)).toEqual(['incident.opened', ...BOTH]));
      const [first, repeat] = receiver.requests;
      expect([repeat.headers['webhook-id'], repeat.body]).toEqual([first.headers['webhook-id'], first.body]);
    });
  }
});
