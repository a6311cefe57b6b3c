import type { Handler } from '@podpath/queue';
import { MissingEncryptionKey } from '@podpath/runtime';
import { allSealedSecrets, pruneAlerts, pruneExceptions, pruneSessions, resealSecret } from '@podpath/store';
import type { WorkerServices } from '../services.ts';

const INTERVAL_MS = 10 * 60_000;

/** Moves every stored secret to the newest encryption key, so that older keys can be dropped. */
async function reseal({ db, secrets, log }: WorkerServices): Promise<void> {
  const outdated = (await allSealedSecrets(db)).filter(({ sealed }) => !secrets.isCurrent(sealed));
  for (const secret of outdated) {
    try {
      await resealSecret(db, secret, secrets.seal(secrets.open(secret.sealed, secret.orgId), secret.orgId));
    } catch (error) {
      if (!(error instanceof MissingEncryptionKey)) throw error;
      log.error({ [`${secret.of}Id`]: secret.id }, error.message);
    }
  }
}

/** Runs when a worker starts, and now and then. Nothing depends on when, so its timer may live in memory. */
export function tidyHandler(services: WorkerServices): Handler {
  const { db, now } = services;
  let dueAt = now();
  return {
    kind: 'notify-tidy',
    concurrency: 1,
    due: async () => (dueAt <= now() ? [{ key: 'all', dueAt }] : []),
    async run() {
      await reseal(services);
      await pruneAlerts(db, now());
      await pruneExceptions(services);
      await pruneSessions(db, now());
      dueAt = now() + INTERVAL_MS;
      return undefined;
    },
  };
}
