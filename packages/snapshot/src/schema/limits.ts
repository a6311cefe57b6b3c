/** What one report may hold. Each is well above what a cluster of 5,000 nodes and 10,000 services needs. */
export const LIMITS = {
  nameLength: 253,
  reasonLength: 1_000,
  factsPerSource: 128,
  chunksPerFact: 16_384,
  chunksPerReport: 50_000,
  chunkLength: 8 * 1024 * 1024,
  chunkDepth: 32,
  changesPerReport: 1_000,
  rollupsPerReport: 168,
  nodesPerCapture: 10_000,
  peers: 10_000,
} as const;
