import { resolve } from 'node:path'
import tailwindcss from '@tailwindcss/vite'
import vue from '@vitejs/plugin-vue'
import { defineConfig } from 'vite'

const here = (path) => resolve(import.meta.dirname, path)

// The mode names the page: `npm run dev arena`.
export default defineConfig(({ mode: page }) => ({
  root: here(`src/${page}`),
  base: './',
  publicDir: here('public'),
  cacheDir: here('node_modules/.vite'),
  plugins: [vue(), tailwindcss()],
  resolve: { alias: { '@shared': here('src/shared') } },
  define: { __VUE_OPTIONS_API__: false, __VUE_I18N_LEGACY_API__: false, __VUE_I18N_FULL_INSTALL__: false },
  build: { outDir: here(`../src/mudbug/static/${page}`), emptyOutDir: true, reportCompressedSize: false },
  server: {
    proxy: {
      '/ws/': { target: 'ws://127.0.0.1:8080', ws: true },
      '^/(api/|signin|frame$)': { target: 'http://127.0.0.1:18789', ws: true },
    },
  },
}))
