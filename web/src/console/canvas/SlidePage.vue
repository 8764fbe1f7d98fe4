<script setup lang="ts">
/** Laid out as the .pptx is: 960 by 540 points, with text that shrinks to fit. */
import { useResizeObserver } from '@vueuse/core'
import { useTemplateRef, watch } from 'vue'
import MarkdownText from '../markdown/MarkdownText.vue'
import type { Slide } from './deck'

const SIZES = [24, 22, 20, 18, 16, 14, 12]
const props = defineProps<{ slide: Slide; number: number; streaming: boolean; session: string; folder: string }>()
const body = useTemplateRef('body')

function fit() {
  const box = body.value!
  SIZES.some((points) => {
    box.style.fontSize = `${points / 9.6}cqw`
    return box.scrollHeight <= box.clientHeight
  })
}

watch(() => props.slide.columns.join(), fit, { flush: 'post' })
useResizeObserver(body, fit)
</script>

<template>
  <div class="slide @container relative aspect-video overflow-hidden rounded-xl shadow-sm ring-1 ring-black/8" :class="slide.cover && 'cover'">
    <MarkdownText :text="slide.title" :streaming role="heading" aria-level="3" class="title" />
    <div ref="body" class="body">
      <MarkdownText v-for="(column, at) in slide.columns" :key="at" :text="column" :streaming :session :folder class="min-w-0 flex-1 leading-[1.4]!" />
    </div>
    <span v-if="!slide.cover" class="absolute right-[2.5cqw] bottom-[1.2cqw] text-[1.5cqw] text-muted">{{ number }}</span>
  </div>
</template>

<style scoped>
/* A slide has its own colours, whatever the page's theme. */
.slide {
  --color-surface: #fff;
  --color-sunken: #f6f3ef;
  --color-line: #e4e1dc;
  --color-ink: #1f2933;
  --color-muted: #6a655f;
  --color-accent-ink: #c8432b;
  background: var(--color-surface);
  color: var(--color-ink);
}

.title {
  position: absolute;
  inset: 5% 5.8% 80%;
  align-content: center;
  font-size: 3.33cqw;
  font-weight: 700;
  line-height: 1.2;
  color: var(--color-accent-ink);
}

.body {
  position: absolute;
  inset: 22.6% 5.8% 6.3%;
  display: flex;
  gap: 3cqw;
  overflow: hidden;
}

.body :deep(img) { max-height: 36cqw; margin-inline: auto; border-radius: 0; }
.body :deep(li) { margin-block: 0.45em; }
.body :deep(:is(th, td)) { padding: 0.4em 0.7em; }
.body :deep(pre) { font-size: 0.8em; }

.cover {
  --color-surface: #1b2a41;
  --color-ink: #f6f3ef;
  --color-accent-ink: #f6f3ef;
}

.cover .title { inset: 10% 8.3% 46%; align-content: end; font-size: 4.6cqw; }
.cover .body { inset: 57% 8.3% 10%; }
</style>
