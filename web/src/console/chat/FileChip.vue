<script setup lang="ts">
import { File } from 'lucide-vue-next'
import { computed } from 'vue'
import type { Shapes } from '../api'
import { useFileAddress } from '../files'
import { fileName } from '../format'

const props = defineProps<{ file: Shapes['Attachment']; session: string; small?: boolean }>()
const fileAddress = useFileAddress()
const href = computed(() => fileAddress(props.file.path, props.session))
</script>

<template>
  <a :href download class="flex max-w-full min-w-0 items-center overflow-hidden rounded-xl border bg-surface text-[13px]">
    <!-- Its height is fixed, so that loading late moves nothing. -->
    <img v-if="file.media_type.startsWith('image/')" :src="href" :alt="fileName(file.path)" class="object-cover" :class="small ? 'size-14' : 'h-44'" />
    <span v-else class="flex min-w-0 items-center gap-2 px-3 py-2"><File :size="15" class="shrink-0 text-muted" /><span class="truncate">{{ fileName(file.path) }}</span></span>
  </a>
</template>
