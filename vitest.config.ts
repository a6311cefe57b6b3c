import { defineConfig } from 'vitest/config';

// No test may reach outside the machine, whatever the developer's own environment holds.
const env = {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_ACCESS_KEY_ID: 'test',
  AWS_SECRET_ACCESS_KEY: 'test',
  TURBO_TELEMETRY_DISABLED: '1',
  PODPATH_SLACK_API_URL: 'http://127.0.0.1:9',
  PODPATH_PAGERDUTY_URL: 'http://127.0.0.1:9',
};
const shared = { env, setupFiles: ['test/support/seed.ts'] };
const slow = process.env.PODPATH_TEST_FULL === 'true' ? [] : ['**/*.full.test.ts'];

const REAL_NODES = 'test/lab/real/**/*.test.ts';

export default defineConfig({
  test: {
    // The verbose reporter is the one that prints why a suite was skipped.
    reporters: ['verbose'],
    projects: [
      {
        test: {
          ...shared,
          name: 'unit',
          include: ['{packages,services}/*/src/**/*.test.ts', 'workers/src/**/*.test.ts'],
          // Loading the engine and the captures once for each file would take longer than the tests.
          isolate: false,
          maxWorkers: 2,
          testTimeout: 60_000,
          hookTimeout: 120_000,
        },
      },
      {
        test: {
          ...shared,
          name: 'system',
          include: ['test/**/*.test.ts'],
          exclude: [REAL_NODES, ...slow],
          testTimeout: 180_000,
          hookTimeout: 240_000,
          // These start real servers; they wait for the unit tests, so that neither starves the other.
          sequence: { groupOrder: 1 },
          // Most of them spend half their time waiting, so three keep two cores busy.
          maxWorkers: 3,
        },
      },
      {
        test: {
          ...shared,
          name: 'real-nodes',
          include: [REAL_NODES],
          exclude: slow,
          testTimeout: 600_000,
          // The first suite on a machine builds the images.
          hookTimeout: 1_500_000,
          // A cluster of containers keeps two cores busy as it starts, which would upset the timers of other suites.
          sequence: { groupOrder: 2 },
          maxWorkers: 2,
        },
      },
    ],
  },
});
