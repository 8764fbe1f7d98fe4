<script setup lang="ts">
import katex from 'katex'
import { useTemplateRef, watchPostEffect } from 'vue'

const props = defineProps<{ tex: string; block: boolean }>()
const place = useTemplateRef('place')

// As MathML it needs no fonts or inline styles, and screen readers can speak it.
watchPostEffect(() => {
  if (!place.value) return
  try {
    katex.render(props.tex, place.value, { output: 'mathml', displayMode: props.block, strict: false })
  } catch {
    place.value.textContent = props.tex
  }
})
</script>

<template>
  <span ref="place" :class="block && 'block overflow-x-auto py-1'" />
</template>
