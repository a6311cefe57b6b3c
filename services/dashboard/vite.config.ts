import react from '@vitejs/plugin-react';
import { defineConfig } from 'vite';

const service = process.env.PODPATH_URL || `http://127.0.0.1:${process.env.PORT || 8787}`;

export default defineConfig({
  plugins: [react()],
  server: { proxy: { '^/(v1/|auth/|docs|openapi\\.json)': service } },
  build: {
    outDir: '../../dist/dashboard',
    emptyOutDir: true,
    reportCompressedSize: false,
    // The Content-Security-Policy allows no data: URLs.
    assetsInlineLimit: 0,
    // The service's own pages under /docs share the style sheet, so it is one file with a fixed name.
    cssCodeSplit: false,
    rolldownOptions: {
      output: {
        assetFileNames: ({ names }) => (names[0]?.endsWith('.css') ? 'style.css' : 'assets/[name]-[hash][extname]'),
      },
      // Libraries mark their modules "use client", which means nothing without server components.
      onwarn: (warning, warn) => warning.code === 'MODULE_LEVEL_DIRECTIVE' || warn(warning),
    },
  },
});
